#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: a long decode shows its progress on a terminal, and nowhere else

# shellcheck source=../lib/cs_etm_sim.sh
. "$(dirname "$0")/../lib/cs_etm_sim.sh"

sim_setup
if ! script -qec true /dev/null < /dev/null > /dev/null 2>&1; then
	echo "Skip: there is no script(1) to make a terminal"
	exit 2
fi

# The decode is made long by a reader that takes one line, and then waits.
cat > "$sim_tmp/slowly" <<END
$(printf %q "$sim_decoder") script --itrace=b | { head -n 1; sleep 1.2; cat; } > lines
END

on_terminal()
{
	script -qec "bash ../slowly $*" /dev/null < /dev/null > terminal && [ -s lines ] &&
		! grep -a % lines
}

shown_and_erased()
{
	on_terminal && tr '\r' '\n' < terminal > drawn && grep -Eq '\.\.\. [0-9]+%$' drawn &&
		tail -n 1 drawn | grep -Eqx ' +'
}

not_in_a_log()
{
	on_terminal '2> log' && [ ! -s terminal ] && [ ! -s log ]
}

sim_options='bytes=600K branch-broadcast no-rough no-log'
PERF_CS_ETM_SEEDS=1
sim_each_random shown_and_erased <<'END'
timestamps=on
timestamps=off records=50
END
sim_each_random not_in_a_log <<< timestamps=on
sim_exit
