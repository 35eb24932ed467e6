#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# --call-explain names the cause that was planted in a slow request, and --inline
# shows inlined functions. The truth is in the program's source.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

on_board --cpus 2 <<'END'
shorten_kallsyms
for cause in branch loop lock sleep faults preemption; do
	record $cause -e cs_etm//u -e sched:sched_waking -m,16M -- \
		taskset -c 1 straggler $cause >$cause.helper
done
record trigger -e cs_etm//u --snapshot-call handle_request --snapshot-slower 300ms -- \
	straggler sleep >/dev/null
record small -e cs_etm//u -m,16K --snapshot-call handle_request --snapshot-slower 20ms -- \
	straggler branch >/dev/null
END

# line_of TEXT: the line of the source that has it.
line_of()
{
	echo "straggler.c:$(grep -nF "$1" "$TOP/selftests/board/programs/straggler.c" | cut -d : -f 1)"
}

# says NAME OPTION REGEX...: one explanation has all these. A busy host makes other calls slow too.
says()
{
	local regex part

	decode "$1" --call-explain"$2" ${INLINE:+--inline} >"$1.explained" 2>"$1.errors"
	while read -r part; do
		for regex in "${@:3}"; do
			[[ $part =~ $regex ]] || continue 2
		done
		return
	done < <(awk '{ printf "%s%s ", /^Slow call/ ? "\n" : "", $0 } END { print "" }' \
		     "$1.explained" | tr -s ' ')
	sed 's/^/# /' "$1.explained"
	false
}

# Each request enters add_up once, and what add_up takes is no longer its caller's own time.
sums_up_inlined()
{
	decode loop --call-summary >plain 2>errors
	decode loop --call-summary --inline >inlined 2>errors
	expect "the lines without --inline" "$(grep -c inlined plain)" = 0
	expect "the calls" "$(awk '/ add_up \(inlined\)/ { print $1 }' inlined)" = 100
	near "the time" "$(awk '/ (add_up|handle_request) / { n += $4 } END { print n }' inlined)" \
		"$(awk '/ handle_request / { print $4 }' plain)" 0.01
	expect "the lines of --symbols" \
		"$(decode loop --call-summary --inline --symbols add_up 2>errors | grep -vc '^#')" = 1
}

named="=handle_request"
check "a rare branch is found, with its line" says branch $named \
	"left the path of every quick call at $(line_of 'the rare branch') in look_up" ' rebuild_index '
check "a longer loop is found, with its rounds" says loop $named \
	"loop at $(line_of 'the long loop') in handle_request went round 4999999 times, against 19\."
check "a lock is found, with the thread that had it" says lock $named \
	'blocked for [0-9.]* m?s in [_a-z]*pthread_mutex_lock, called by look_up' \
	"woken by thread $(<lock.helper) \(helper\) in [_a-z]*pthread_mutex_unlock, called by compact_table"
check "a longer sleep is found on the same path" says sleep $named \
	'blocked for [0-9.]* m?s in [_a-z]*nanosleep, called by back_off' 'only paths that quick calls took'
# The board gives a fault that comes together with an interrupt as just the interrupt.
check "page faults are found, and counted" says faults $named \
	'Page faults took [0-9.]* m?s in fill_reply, called by handle_request: it had 9[0-9]{3}, against 0\.'
check "preemption is found, with the thread that ran" says preemption $named \
	'preempted for [0-9.]* m?s' "its CPU ran thread $(<preemption.helper) \(helper\)"
check "with no name, it explains the trigger's call" says trigger '' 'It began with x0=0x[0-9a-f]+ x1=' \
	'blocked for [0-9.]* m?s in [_a-z]*nanosleep, called by back_off'
check "it says what to record if the call's start is gone" says small '' 'record with a larger -m,SIZE'
INLINE=1 check "--inline shows the function that has the loop" says loop $named \
	' 1 150000[0-9][0-9] \| [^|]* add_up \(inlined\)'
INLINE=1 check "an inlined function can be explained" says loop =add_up ' 1 150000[0-9][0-9] \|'
check "--inline gives the summary its line" sums_up_inlined
