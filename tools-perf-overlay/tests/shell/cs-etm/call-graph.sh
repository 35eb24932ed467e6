#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: call graphs count every instruction under its true callers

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

# The call graph of perf report, as folded stacks.
report_stacks()
(
	set -o pipefail
	perf report --stdio --itrace=i1i --no-children -s sym -g folded,0,caller,period "$@" |
		awk '/^[0-9]+ / { ran[$2] += $1 }
		     END { for (stack in ran) print stack, ran[stack] }' |
		sort
)

# Lines of "function children self", in percent.
children()
(
	set -o pipefail
	# Each of the two may be followed by its latency.
	perf report --stdio --children -s sym "$@" |
		awk '/^ .* \[.\] / { print $NF, $1, $(NF / 2) }' | sort
)

# Lines of "function cost...": what callgrind's readers add up from the calls of each.
inclusive()
(
	set -o pipefail
	convert callgrind | awk '
	/^cfn=/ { name = substr($0, 5) }
	/^calls=/ { getline; insns[name] += $3; if (NF > 3) cycles[name] += $4 }
	END { for (name in insns) print name, insns[name], cycles[name] }' | sort
)

# Print a line for each instruction in the simulator's log: its address, how many of its
# callers are sure to be known, and where each of them will go on, the innermost first.
executed_chains()
{
	awk '
	NR == FNR { key = $1 SUBSEP $2; $1 = $2 = ""; stack_from[key] = $0; next }
	{
		if (($1, ran[$1] + 0) in stack_from)
			stack[$1] = stack_from[$1, ran[$1] + 0]
		ran[$1]++
		print $2, stack[$1] == "" ? 0 : stack[$1]
	}' executed.stacks executed.instructions
}

# The same with functions for addresses. Only the names come from perf, so there must be one
# program. A call can be the last instruction of its function, and is then named by itself.
executed_functions()
{
	perf script --itrace=i1ig -F ip,sym > names 2> /dev/null || return
	executed_chains | awk "${sim_awk_after:?}"'
	FILENAME == "names" { if (NF && !($1 in name)) name[$1] = before[after($1)] = $2; next }
	FILENAME == "executed.branches" { if ($4 == "call") calls[after($2)]; next }
	{
		$1 = name[$1]
		for (i = 3; i <= NF; i++)
			$i = $i in calls ? before[$i] : name[$i]
		print
	}' names executed.branches -
}

# Nothing hides a call, so each stack has exactly what ran under it.
true_stacks()
{
	executed_functions | awk '
	{ stack = $1; for (i = 3; i <= NF; i++) stack = $i ";" stack; ran[stack]++ }
	END { for (stack in ran) print stack, ran[stack] }' | sort > wanted
	convert folded > stacks 2> /dev/null && same wanted sort stacks &&
		same wanted report_stacks && same wanted report_stacks --inline
}

# A function's Children are at least what ran while it was sure to be known as a caller, and at
# most what ran while it was one. Each way of counting gives the same.
true_children()
{
	executed_functions > functions && children -g none > summed 2> /dev/null || return
	same summed children 2> /dev/null || return
	awk '
	NR == FNR {
		all++
		split("", seen)
		for (i = 1; i <= NF; i += 1 + (i == 1)) {
			most[$i] += !seen[$i]
			least[$i] += !seen[$i]++ && i <= $2 + 2
		}
		next
	}
	{ shown[$1] = $2 + 0; judged += $2 != $3 }
	END {
		for (name in shown)
			most[name] += 0
		for (name in most) {
			low = 100 * least[name] / all - 0.006
			high = 100 * most[name] / all + 0.006
			if (shown[name] < low || shown[name] > high) {
				print name " has " shown[name] "%, not " low " to " high
				failed = 1
			}
		}
		exit failed || !judged
	}' functions summed
}

# Each instruction is counted once for llvm-profgen, under the call that really led to it.
true_contexts()
{
	executed_chains | awk '$1 ~ /^4.....$/ { ran[$1 " " ($3 ~ /^4.....$/ ? $3 : "-")]++ }
		END { for (key in ran) print key, ran[key] }' | sort > wanted
	convert llvm-context --dso prog0 > samples 2> /dev/null || return
	awk -F '[ \t/]+' '
	function number(text,    i, value) {
		for (i = 3; i <= length(text); i++)
			value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
		return value
	}
	NR == FNR { calls["0x" $2] = $4 == "call"; next }
	/^[0-9]/ { count = $1; nr = 0 }
	/^\t/ { frame[nr++] = $2 }
	/^ 0x/ {
		frame[nr] = "-"
		caller = $3 != "0x1" ? substr($3, 3) : frame[1 + calls[$2]]
		for (at = number($9); at <= number($2); at += 4)
			ran[sprintf("%x", at) " " caller] += count
	}
	END { for (key in ran) print key, ran[key] }' executed.branches samples | sort > counted
	same wanted cat counted
}

scenario_each scenario_check "$here"/call-graph/*.scn

sim_options="no-rough longjmps throws signals" sim_each_random true_stacks <<'END'
events=50 irq=50
cpus=0-3 threads=3 slice=100 irq=100 pipe
END

sim_options="no-rough" sim_each_random true_stacks <<'END'
syscalls=0 instructions=100000 slice=50000
trace=all irq=200
END

sim_options="no-execs no-plugins" sim_each_random true_children <<'END'
cpus=0-3 threads=3 slice=100 irq=100 records=20
cpus=0-2 threads=2 slice=100 damage=2000 losses strobe
cpus=0-1 threads=3 slice=300 irq=200 trace=all kpti
END

sim_options="no-rough longjmps throws" sim_each_random true_contexts <<'END'
cpus=0-1 threads=3 slice=300 irq=100
syscalls=0 instructions=100000 slice=50000
END
sim_exit
