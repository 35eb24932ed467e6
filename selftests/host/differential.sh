#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Where stock perf decodes a recording rightly, ours prints the same.

PATH=$BUILD:$PATH
export PERF_CS_ETM_DECODER=$PERF
# shellcheck source=tools-perf-overlay/tests/shell/lib/cs_etm_sim.sh
. "$TOP/tools-perf-overlay/tests/shell/lib/cs_etm_sim.sh"

sim_setup
set -o pipefail
# Stock gets much of what real machines do wrong, so there would be nothing to compare.
sim_options=no-rough

stock()
{
	sim_decoder=$TOP/selftests/lib/stock-perf "$@"
}

agree()
{
	stock "$@" >stock.out 2>/dev/null && same stock.out "$@" 2>/dev/null && return
	echo "The difference is in: $*"
	return 1
}

# Stock's times are rough, so only each thread's order is compared.
samples()
{
	perf script --itrace="$1" -F "tid,$2" | by_thread
}

# Stock sends the end of a trace late or never, takes BR for a return, and blames an
# exception on the branch before it. These recordings have system calls alone.
branch_samples()
{
	samples b comm,flags,ip,sym,symoff,dso,addr | grep -v 'tr strt' |
		sed -E 's/ (return|jmp) +/ jump /' | tr -s ' '
}

profile()
{
	perf report --stdio --itrace=i10i --sort comm,dso,sym -n | grep -v '^#' | sort
}

injected()
{
	perf inject -i perf.data -o injected --itrace=i10i --strip &&
		stock perf script -i injected -F tid,period,ip,sym,dso | by_thread
}

# The dump names its events, as ours has one more by default: cycles, if they were counted.
like_stock()
{
	stock same_instructions 2>/dev/null &&
		agree samples i1i comm,pid,event,period,ip,sym,symoff,dso,insn,insnlen,misc &&
		agree samples i37i period,ip &&
		agree samples Zi1i ip,sym &&
		agree profile &&
		agree injected &&
		agree perf report --dump --itrace=ib &&
		agree perf script --no-itrace --show-mmap-events --show-task-events
}

sim_each_random like_stock <<'END'
instructions=5000 irq=100
instructions=5000 sink=etr return-stack
instructions=5000 unit=etmv4 header=1 cycles=8 records=5
instructions=5000 per-thread source-address
instructions=5000 processes=3 slice=200 system-wide branch-broadcast
instructions=5000 trace=all irq=100
END

# Stock loses a buffer's last branch, so ours may have one more.
same_branch_samples()
{
	stock branch_samples >stock.out && branch_samples >ours.out &&
		[ "$(wc -l <ours.out)" -le $(($(wc -l <stock.out) + 1)) ] &&
		same stock.out head -n "$(wc -l <stock.out)" ours.out
}

# Stock also sends a closing sample where nothing is left of the period.
branch_stacks()
{
	samples i50il8 period,ip,brstack | awk '$2 == 50'
}

sim_each_random same_branch_samples <<'END'
sink=trbe
unit=etmv4 return-stack
END
sim_each_random agree branch_stacks <<'END'
sink=trbe
END
sim_exit
