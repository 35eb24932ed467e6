#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks of calls, for perf script --call-summary and for profiles.

# For awk: the address of the next instruction. Its numbers cannot hold all of an address.
# shellcheck disable=SC2034
sim_awk_after='
function after(text,    i, value) {
	for (i = length(text) - 5; i <= length(text); i++)
		value = 16 * value + index("0123456789abcdef", substr(text, i, 1)) - 1
	return substr(text, 1, length(text) - 6) sprintf("%06x", value + 4)
}'

# call_summary [ARG...]: each function, its calls and cut calls, and any times in whole ms.
call_summary()
{
	perf script --call-summary "$@" | awk '!/^#/ {
		line = $(NF - 1) " " $1 " " $2
		for (i = 3; NF > 4 && i <= 5; i++)
			line = line " " int($i / 1000 + 0.5) ($i ~ /\+/ ? "+" : "")
		print line
	}'
}

# Print a line for each call or tail call of a generated function, from the simulator's logs:
#
#   caller callee whole least most nested
#
# "whole" is 1 if the thread cannot have run unseen before the call ended. "least" counts the
# instructions until it may have, and "most" those until the call left the real stack. Only
# the names come from perf, so an address must have one meaning in each thread. A callee
# that the thread was never seen to run is "?". "nested" is 1 within another call of the callee,
# and 2 if the thread cannot have run unseen since that one began.
executed_calls()
{
	perf script --itrace=i1i -F tid,ip,sym,symoff > names 2> /dev/null || return
	awk '
	function end_calls(tid, depth,    call) {
		for (; open[tid] && depth_of[tid, open[tid]] > depth; open[tid]--) {
			call = tid SUBSEP open[tid]
			print pair[call], !(call in doubted),
			      (call in doubted ? doubted[call] : ran[tid]) - began[call],
			      ran[tid] - began[call], nested[call]
			delete doubted[call]
		}
	}
	function doubt_calls(tid,    i) {
		for (i = open[tid]; i && !((tid, i) in doubted); i--)
			doubted[tid, i] = ran[tid]
	}
	FILENAME == "names" {
		split($3, place, "+")
		name[$1, $2] = place[1]
		is_entry[$1, $2] = place[2] == "0x0"
		next
	}
	FILENAME == "executed.branches" {
		if ($4 == "call" || $4 == "jmp")
			branches[$1, ++nr_branches[$1]] = $0
		next
	}
	FILENAME == "executed.stacks" {
		depth_from[$1, $2] = NF - 3
		if (!$3)
			unsure_from[$1, $2]
		next
	}
	{
		tid = $1
		if ((tid, ran[tid] + 0) in unsure_from)
			doubt_calls(tid)
		if ((tid, ran[tid] + 0) in depth_from)
			end_calls(tid, depth[tid] = depth_from[tid, ran[tid] + 0])
		# An exception or a signal can take the place of a call that has just returned.
		if (name[tid, $2] ~ /_vector$|^handler$/)
			end_calls(tid, depth[tid] - 1)
		ran[tid]++
		split(branches[tid, taken[tid] + 1], branch, " ")
		if (""branch[2] != ""$2)
			next
		taken[tid]++
		caller = name[tid, $2]
		callee = name[tid, branch[3]]
		if (callee == "")
			callee = "?"
		else if (callee !~ /_[0-9]+$/ || callee == caller || !is_entry[tid, branch[3]])
			next
		call = tid SUBSEP (++open[tid])
		nested[call] = 0
		for (i = 1; i < open[tid]; i++) {
			if (callee_of[tid, i] == callee)
				nested[call] = 2 - ((tid, i) in doubted)
		}
		callee_of[call] = callee
		pair[call] = caller " " callee
		began[call] = ran[tid]
		depth_of[call] = depth[tid] + (branch[4] == "call")
	}
	END {
		for (tid in ran) {
			doubt_calls(tid)
			end_calls(tid, -1)
		}
	}' names executed.branches executed.stacks executed.instructions
}

# each_way_to_hide_calls COMMAND...: run it on random recordings that suit executed_calls.
each_way_to_hide_calls()
{
	sim_options="no-execs no-plugins" sim_each_random "$@" <<-'END'
	cpus=0-3 processes=2 threads=3 slice=100 irq=100 records=20
	strobe threads=2 slice=300
	aux-action cpus=0-3 threads=3 slice=100 irq=100
	cpus=0-2 threads=2 slice=100 damage=2000 losses
	cpus=0-1 threads=3 snapshots=6 slice=100 sync-period=64
	cpus=0-1 processes=2 slice=300 irq=200 trace=all system-wide
	cpus=0-1 processes=2 slice=300 irq=200 trace=all system-wide no-rough
	cpus=0-1 threads=3 slice=300 irq=200 trace=all kpti
	END
}
