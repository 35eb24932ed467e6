#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: --call-summary of random recordings

# shellcheck source=../lib/cs_etm_sim.sh
. "$(dirname "$0")/../lib/cs_etm_sim.sh"

sim_setup

# Each function has as many calls as there are branches that enter it, and one for each thread
# that starts in it. The branches are first checked against what executed.
same_calls()
{
	same_branches || return
	perf script --itrace=b -F tid,flags,ip,sym,symoff,addr | awk '
	{
		split($(NF - 3), from, "+")
		split($NF, to, "+")
	}
	!started[$1]++ || (/ call / && to[2] != "") ||
	(/ j(mp|cc) / && !/ strt / && to[2] == "0x0" && to[1] != from[1]) { calls[to[1]]++ }
	END { for (name in calls) print name, calls[name] }' | sort > wanted
	call_summary | awk '{ calls[$1] += $2 + $3 }
			    END { for (name in calls) print name, calls[name] }' | sort > counted
	same wanted cat counted
}

# No time is counted twice, whatever happens to the stack.
sound_times()
{
	perf script --call-summary > summary 2> warnings || return
	awk '
	NR == FNR {
		first[$1] = $1 in first ? first[$1] : $4
		last[$1] = $4
		next
	}
	FNR == 1 { for (tid in first) lived += (last[tid] - first[tid]) / 1000 + 5 }
	/^#/ { next }
	{ self += $4 }
	$3 + 0 > lived || $4 + 0 > $3 + 0 || $5 + 0 > $3 + 0 || self > lived {
		print "impossible in " lived " us: " $0
		failed = 1
	}
	END { exit failed || !self }' executed.instructions summary
}

# With --switch-off, the summary is made from whole samples, in order of time.
same_from_samples()
{
	perf script --call-summary --switch-off "$(perf evlist | head -n 1)" > wanted 2> warnings &&
		same wanted perf script --call-summary 2> warnings
}

sim_options=no-rough sim_each_random same_calls <<'END'
irq=100
cpus=0-3 processes=2 threads=3 slice=100 irq=100 records=20
per-thread return-stack
END

sim_options=rough sim_each_random sound_times <<'END'
cpus=0-1 threads=2 slice=300 irq=200
cpus=0-1 processes=2 slice=300 irq=200 trace=all system-wide
threads=2 slice=300 snapshots=6 sync-period=64
damage=500 slice=100
END

sim_options=rough sim_each_random same_from_samples <<'END'
cpus=0-2 processes=3 threads=2 slice=300 irq=200 trace=all system-wide plugins
cpus=0-2 processes=3 slice=300 irq=200 records=10 timestamps=undeclared
END
sim_exit
