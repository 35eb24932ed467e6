#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The recipes of docs/recipes.md: a crash, a slow request, and a line in a log.
# The truth is each program's source, and the times that it reads itself.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

# The checks need every call, and a full TRBE loses a few.
on_board --cpus 2 --lossless <<'END'
pin 1
for how in null wild; do
	perf record -N -o $how.data -e cs_etm//u -Se -m,64K -- crasher $how ||
		echo $? >$how.status
done 2>crash.log
record slow -e cs_etm//u --snapshot-call request --snapshot-slower 200ms -- \
	actor quick slow quick >slow.times
record log -e cs_etm//u -Se -- actor busy logged-cue >log.times
perf record -N -o - -e cs_etm//u -- actor logged-cue >pipe.data 2>pipe.log
END

finds_the_fault()
{
	expect "perf record's status" "$(<null.status)" = 139
	decode null --itrace=b -F flags,ip,sym,symoff 2>null.errors | tail -n 1 >null.last
	grep -q 'tr end .* store+0x4$' null.last
}

# The snapshot has wrapped, so it does not know that main() called serve().
has_its_chain()
{
	for itrace in Ig i1ig; do
		decode null --itrace=$itrace -F ip,sym 2>/dev/null |
			awk -v RS= '{ last = $0 } END { print last }' | awk '{ print $2 }' |
			diff - <(printf '%s\n' store handle_request serve)
	done
}

# nested_calls <CALL_TRACE: "call|return DEPTH FUNCTION", with depths counted from the first.
nested_calls()
{
	awk '($5 == "call" || $5 == "return") && match($0, /\)[ \t]*/) {
		if (!n++)
			base = RLENGTH
		print $5, (RLENGTH - base) / 4, $NF
	}'
}

has_the_calls_before()
{
	decode null --call-ret-trace 2>/dev/null | awk '$5 != "tr"' | tail -n 10 | nested_calls |
		diff - <(printf '%s\n' \
		'call 0 handle_request' 'call 1 find_slot' 'return 1 find_slot' 'call 1 store' \
		'return 1 store' 'return 0 handle_request' \
		'call 0 handle_request' 'call 1 find_slot' 'return 1 find_slot' 'call 1 store')
}

explains_the_slow_call()
{
	local end length window

	read -r end length < <(decode slow --no-itrace --ns -F time,period | sort -k 2n | tail -n 1)
	window=$(awk -v end="${end%:}" -v ns="$length" 'BEGIN { printf "%.9f,%s", end - ns / 1e9, end }')
	decode slow --call-ret-trace --time "$window" 2>/dev/null >slow.trace
	grep -w 'wait_for_disk\|request' slow.trace | nested_calls | cut -d ' ' -f 1,3 |
		diff - <(printf '%s\n' 'call wait_for_disk' 'return wait_for_disk')
	once "snapshot-slower:request after $length ns" slow.trace
}

# agrees_with_log TIMES_FILE <SCRIPT_OUTPUT: to within a millisecond.
agrees_with_log()
{
	local before after call

	read -r before after < <(grep -a '^[0-9]* [0-9]*$' "$1")
	call=$(TZ=UTC date +%s%N -d "$(awk '$NF == "cue" && !n++ { print $1, $2 }')")
	expect "the time of the call" "$call" -gt $((before - 1000000))
	expect "the time of the call" "$call" -lt $((after + 1000000))
}

pipe_tells_the_time()
{
	TZ=UTC "$PERF" script -f -i - --symfs "$ROOT" --itrace=c --ns -F tod,ip,addr,sym \
		<pipe.data 2>pipe.errors | agrees_with_log pipe.log
}

file_tells_the_time()
{
	TZ=UTC decode log --itrace=c --ns -F tod,ip,addr,sym 2>log.errors | agrees_with_log log.times
}

check "a crash: the trace ends at the faulting instruction" finds_the_fault
check "a crash: the last instruction has its chain" has_its_chain
check "a crash: the calls before it are there" has_the_calls_before
check "a slow request: its trigger gives the window of its calls" explains_the_slow_call
check "-F tod agrees with the program's clock" file_tells_the_time
check "the same through a pipe" pipe_tells_the_time
