#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What the timeline draws besides calls. The truth is programs/actor.c, and the records
# as stock perf prints them.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

on_board --cpus 1 <<'END'
shorten_kallsyms
record woken -a -e cs_etm//u -m,4M -e sched:sched_waking -e sched:sched_wakeup_new \
	--snapshot-call 'stage::cue(long)' -- actor cue slow thread-cue overloads >/dev/null

actor for-ever &
record crowded -e cs_etm//u -m,4M -Se -- actor busy busy busy
kill $!
END

# draw NAME [OPTION...]: NAME.json, and its slices in NAME.tree.
draw()
{
	decode "$1" --call-timeline "${@:2}" >"$1.json" 2>"$1.errors"
	python3 "$TOP/tools-perf-overlay/tests/shell/cs-etm/timeline/show_tree.py" \
		<"$1.json" >"$1.tree"
}

# under NAME FUNCTION: what is drawn within its first call, but for interrupts.
under()
{
	awk -v name="$2" '
	{ depth = gsub(/\| /, "") }
	top && depth < top { exit }
	top && !skip && /^\[interrupt/ { skip = depth }
	top && skip && depth <= skip && !/^\[interrupt/ { skip = 0 }
	top && !skip { print depth - top, $0 }
	!top && $0 == name { top = depth + 1 }' "$1.tree"
}

# field KEY: its value in each event of the standard input.
field()
{
	sed -n "s/.*\"$1\":\"\{0,1\}\([^\",}]*\).*/\1/p"
}

sleeps_until_an_interrupt()
{
	under woken wait_for_disk | grep -A 1 -F '[blocked]' | cut -d ' ' -f 2 | tail -n 2 |
		diff - <(printf '%s\n' '[blocked]' '[runnable]')
	grep -q '"name":"\[woken\]".*"by":"an interrupt"' woken.json
}

points_at_the_new_thread()
{
	local parent time child

	stock decode woken --no-itrace --ns -F tid,time,event -F trace:tid,time,event,trace \
		2>/dev/null | tr -d : | sed -n 's/sched_wakeup_new comm=actor pid=//p' >woken.new
	read -r parent time child _ < <(sed 's/sched//' woken.new)
	time=$(sed 's/\.//; s/...$/.&/' <<<"$time")
	grep "^{\"ph\":\"s\",.*\"tid\":$parent,\"ts\":$time," woken.json | field id >from.id
	grep "^{\"ph\":\"f\",.*\"tid\":$child,\"ts\":$time," woken.json | field id >to.id
	same "the ends of the arrow" from.id to.id
	grep -q "\"name\":\"sched:sched_wakeup_new\".*\"fields\":\"comm=actor pid=$child " woken.json
}

shows_arguments()
{
	grep -q '"name":"snapshot-call:stage::cue(long)".*"cat":"trigger".*"x0":"0x3"' woken.json
}

# The actor never blocks in its loop, so each switch within that is a preemption.
is_preempted()
{
	local window switches

	window=$(decode crowded --itrace=c --ns -F time,addr,sym,ip 2>/dev/null |
		awk '$NF == "filler" { last = $1; first = first ? first : $1 }
		     END { print first "," last }' | tr -d :)
	switches=$(stock decode crowded --no-itrace --ns --show-switch-events -F time 2>/dev/null |
		awk -v window="$window" 'BEGIN { split(window, w, ",") }
		     /OUT preempt/ && $1 + 0 > w[1] && $1 + 0 < w[2]' | wc -l)
	expect "the preemptions" "$switches" -gt 0
	draw crowded --time "$window"
	expect "those drawn" "$(grep -c '\[preempted\]$' crowded.tree)" = "$switches"
}

shows_inlined()
{
	draw woken --inline
	under woken call_cue | grep -B 1 -x '1 lead_up' | diff - <(echo $'0 prepare (inlined)\n1 lead_up')
}

check "the slices nest" draw woken
check "a sleep is blocked, and then runnable once an interrupt wakes it" sleeps_until_an_interrupt
check "an arrow leads from a waker to the thread that it woke" points_at_the_new_thread
check "a trigger has its arguments" shows_arguments
check "each preemption is drawn" is_preempted
check "--inline draws inlined functions" shows_inlined
