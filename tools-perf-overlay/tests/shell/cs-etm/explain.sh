#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: --call-explain of random recordings

# shellcheck source=../lib/cs_etm_sim.sh
. "$(dirname "$0")/../lib/cs_etm_sim.sh"

sim_setup

# explain_some [ARG...]: explain the generated functions that have the most time in whole calls.
explain_some()
{
	local name

	call_summary 2> warnings | awk '$1 ~ /_[0-9]+$/ && $2 > 1 && n++ < 4 { print $1 }' > chosen
	[ -s chosen ] || return
	while read -r name; do
		perf script --call-explain="$name" "$@" < /dev/null 2> warnings || return
	done < chosen
}

# Each whole call has the instructions that its thread ran at its times. For one steady CPU.
true_instructions()
{
	same_times && explain_some > explained || return
	awk '
	function judge(what, insns,    ends, i, ran) {
		split($NF, ends, ",")
		gsub(/\./, "", ends[1])
		gsub(/\./, "", ends[2])
		for (i = 1; i <= nr; i++)
			if (tid[i] == $(NF - 2))
				ran += time[i] > ends[1] + 0 && time[i] <= ends[2] + 0
		judged++
		if (ran != insns) {
			print what " has " insns " instructions, not " ran ": " $0
			failed = 1
		}
	}
	NR == FNR { tid[++nr] = $1; time[nr] = $4; next }
	/^Slow call/ { whole = !/at least/; slow = "" }
	/^This call +Calls/ { getline; slow = $4; typical = $9 }
	/^  This call:/ && whole && slow != "" { judge("a slow call", slow) }
	/^  Typical:/ && slow != "" { judge("a typical call", typical) }
	END { exit failed || !judged }' executed.instructions explained
}

# Each explanation fits on a screen. With --switch-off, it is made from whole samples.
short_and_same_from_samples()
{
	explain_some --switch-off "$(perf evlist | head -n 1)" > explained &&
		same explained explain_some &&
		awk '/ calls?(,| seen whole)|^Slow call [2-9]/ { n = 0 }
		     ++n > 60 { exit 1 }' explained
}

sim_options=no-rough sim_each_random true_instructions <<'END'
irq=100
threads=3 slice=300 irq=100
END

sim_options=rough sim_each_random short_and_same_from_samples <<'END'
cpus=0-1 threads=3 slice=300 irq=200 functions=100
cpus=0-2 processes=2 slice=300 irq=200 trace=all system-wide
threads=2 slice=300 snapshots=6 sync-period=64 damage=2000
END
sim_exit
