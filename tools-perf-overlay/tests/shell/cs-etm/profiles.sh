#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: profiles and reports have exact counts

here=$(dirname "$0")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup

# convert FORMAT [ARG...]: to the standard output, and through a pipe if need be.
convert()
{
	if sim_is_pipe; then
		perf data convert -i - --to-"$1" - "${@:2}" < <(cat perf.data)
	else
		perf data convert --to-"$1" - "${@:2}"
	fi
}

# The instructions of each function, as lines of "function instructions".
self_costs()
(
	set -o pipefail
	convert callgrind "$@" | awk '
	/^fn=/ { name = substr($0, 4) }
	/^0x/ && !call { cost[name] += $3 }
	{ call = /^calls=/ }
	END { for (name in cost) print name, cost[name] }' | sort
)

# Lines of "caller callee calls instructions".
call_costs()
(
	set -o pipefail
	convert callgrind "$@" | awk '
	/^fn=/ { name = substr($0, 4) }
	/^cfn=/ { pair = name " " substr($0, 5) }
	/^calls=/ { calls[pair] += substr($1, 7); getline; cost[pair] += $3 }
	END { for (pair in calls) print pair, calls[pair], cost[pair] }' | sort
)

# Each instruction of the only program, and each branch within it, as often as it ran.
counted()
(
	set -o pipefail
	convert llvm --dso prog0 | awk -F '[->:]+' '
	function number(text,    i, value) {
		for (i = 1; i <= length(text); i++)
			value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
		return 4194304 + value
	}
	/->/ { if (length($1) < 6) printf "%x %x %d\n", number($1), number($2), $3; next }
	NF == 3 { for (at = number($1); at <= number($2); at += 4) ran[at] += $3 }
	END { for (at in ran) printf "%x %d\n", at, ran[at] }' | sort
)

exact_profile()
{
	awk -v inside='^4.....$' '
	NR == FNR { if ($2 ~ inside) ran[$2]++; next }
	$4 ~ /^(call|return|jmp|jcc)$/ && $2 ~ inside && $3 ~ inside { ran[$2 " " $3]++ }
	END { for (key in ran) print key, ran[key] }' executed.{instructions,branches} |
		sort > wanted
	same wanted counted 2> /dev/null
}

# Where trace is lost after an indirect branch, its target may be lost too.
exact_instructions()
{
	awk '$2 ~ /^4.....$/ { ran[$2]++ } END { for (key in ran) print key, ran[key] }' \
		executed.instructions | sort > wanted
	counted 2> /dev/null > counts && same wanted awk 'NF == 2' counts || return
	awk 'NR == FNR { ran[$2 " " $3]++; next }
	     NF == 3 && $3 > ran[$1 " " $2] { print "counted too often: " $0; failed = 1 }
	     END { exit failed }' executed.branches counts
}

exact_functions()
{
	sort executed.profile > wanted
	same wanted self_costs 2> /dev/null
}

# Lines of "address instructions callee", for calls that return to an address in a program.
# The address of a recursion, which has its cost elsewhere, is followed by "-".
costs_by_return_address()
(
	set -o pipefail
	convert callgrind 2> /dev/null | awk "${sim_awk_after:?}"'
	NR == FNR { kind[$2 " " $3] = kind[$2] = $4; next }
	/^fn=/ { name = substr($0, 4) }
	/^cfn=/ { callee = substr($0, 5) }
	/^calls=/ {
		getline
		site = substr($1, 3)
		is_call = kind[site] == "call" && callee !~ /handler/
		if (site ~ /^4.....$/ && (is_call || callee ~ /handler/))
			print is_call ? after(site) : site, callee == name ? "-" : $3, callee
	}' executed.branches -
)

# A call costs no more than what ran while it was on the real stack. With "whole", it
# costs at least what ran from then on with nothing unseen in between, unless it is made
# in a signal handler, which may call a function that is on the stack already.
true_call_costs()
{
	costs_by_return_address > costs || return
	awk -v whole="$1" "${sim_awk_after:?}"'
	function settle(tid, count,    nr, callers, i, handles) {
		nr = split(stack[tid], callers, " ")
		for (i = nr; i >= 4; i--) {
			most[callers[i]] += count - callers[2]
			if (i - 3 <= callers[3] && !handles)
				least[callers[i]] += count - callers[2]
			handles += !(callers[i] in returns) || callers[i] in interrupted
		}
	}
	FILENAME == "executed.branches" { if ($4 == "call") returns[after($2)]; next }
	FILENAME == "costs" && $3 ~ /handler/ { interrupted[$1] }
	FILENAME == "costs" { cost[$1] += $2; skip[$1] += $2 == "-"; next }
	FILENAME == "executed.instructions" { ran[$1]++; next }
	{ settle($1, $2); stack[$1] = $0 }
	END {
		for (tid in ran)
			settle(tid, ran[tid])
		for (at in cost)
			most[at] += 0
		for (at in most) {
			if (at !~ /^4.....$/ || skip[at])
				continue
			judged += cost[at] > 0
			if (cost[at] > most[at] || (whole && cost[at] < least[at])) {
				print at " cost " cost[at] + 0 ", not " least[at] " to " most[at]
				failed = 1
			}
		}
		exit failed || !judged
	}' costs executed.branches executed.instructions executed.stacks
}

# Each function calls each other one as often as it really did, at a cost that the real stack
# allows. In a recursion only the outermost call has a cost.
# A call whose first instruction was lost may be missing.
true_calls()
{
	executed_calls > calls && call_costs "$@" > costs 2> /dev/null || return
	awk '
	NR == FNR {
		made[pair = $1 " " $2]++
		began[pair] += $4 > 0
		least[pair] += $6 ? 0 : $4
		most[pair] += $6 == 2 ? 0 : $5
		next
	}
	$2 ~ /_[0-9]+$/ {
		made[pair = $1 " " $2] += 0
		calls[pair] = $3
		cost[pair] = $4
	}
	END {
		for (pair in made) {
			unnamed = substr(pair, 1, index(pair, " ")) "?"
			if (pair == unnamed)
				continue
			judged += least[pair]
			spare = unnamed in made ? made[unnamed] : 0
			if (calls[pair] < began[pair] || calls[pair] > made[pair] + spare ||
			    cost[pair] < least[pair] || cost[pair] > most[pair] + most[unnamed]) {
				printf "%s: %d calls cost %d, but really %d cost %d to %d\n", pair,
				       calls[pair], cost[pair], made[pair], least[pair], most[pair]
				failed = 1
			}
		}
		exit failed || !judged
	}' calls costs
}

# The period of each line of the report, and what it is of.
periods()
(
	set -o pipefail
	perf report --stdio "$@" 2> /dev/null | awk '
	/^# Samples:/ { event = $NF; gsub(/\047|:.*/, "", event) }
	!/^#/ && NF { $1 = $1; print event, $0 }' | sort
)

# The log judges the threads and CPUs. Single samples, which -n asks for, judge the rest.
exact_report()
{
	local fields=period,pid,cpu,dso,symoff

	awk '{ ran[$1 " " $3]++ } END { for (key in ran) print key, ran[key] }' \
		executed.instructions | sort > wanted
	periods -F period,pid,cpu > report || return
	awk '/^instructions/ { ran[$3 + 0 " " $4 + 0] += $2 }
	     END { for (key in ran) print key, ran[key] }' report | sort > threads
	same wanted cat threads || return

	periods --itrace=i1ib -F $fields,sample | sed 's/ [0-9]*$//' > singles
	same singles periods --itrace=i1ib -F $fields
}

# The trace is called complete just if the simulator lost none.
true_verdict()
{
	local verdict=Complete

	[ ! -s executed.losses ] || verdict=Incomplete
	convert llvm --dso prog0 2>&1 > /dev/null | grep ": $verdict: " > /dev/null &&
		perf report --stdio 2> /dev/null | grep "^# $verdict: " > /dev/null
}

exact()
{
	exact_functions && exact_report
}

scenario_each scenario_check "$here"/profiles/*.scn

sim_options="no-rough syscalls=0" sim_each_random exact_profile <<'END'
irq=50 return-stack sync-period=100
cpus=0-3 threads=3 slice=100 records=20 etrs=2 pipe
trace=all irq=100 cycles=4
trace=all irq=100 context-id=zero
strobe threads=2 slice=300
END

sim_options="no-rough syscalls=0" sim_each_random exact_instructions <<'END'
damage=500 slice=100
END

sim_options="no-strobe no-aux-action" sim_each_random true_verdict <<'END'
cpus=0-2 processes=2 threads=2 slice=200 irq=100 restarts no-losses
trace=all irq=100 cycles=4 no-losses
damage=2000 records=20
END

sim_each_random true_call_costs <<'END'
strobe threads=2 slice=300
aux-action cpus=0-3 threads=3 slice=100 irq=100
cpus=0-2 processes=2 threads=2 slice=100 damage=2000 records=20 pipe
cpus=0-1 threads=3 snapshots=6 slice=100 sync-period=64
END

sim_options="no-forks no-execs no-ucontexts" sim_each_random true_call_costs whole <<'END'
events=50 irq=50
cpus=0-3 threads=3 slice=100 irq=100 records=20
cpus=0-3 per-thread timestamps=on threads=3 slice=100
END

each_way_to_hide_calls true_calls

sim_options=profile sim_each_random exact <<'END'
cpus=0-2 processes=3 threads=2 slice=200 irq=100
cpus=0-1 processes=2 slice=200 irq=100 trace=all system-wide records=10 pipe
END
sim_exit
