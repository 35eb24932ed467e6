#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samples come out of a pipe before it ends, Ctrl-C stops the decode of a file,
# and on a live pipe it first delivers what has arrived.

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
status=0
# More than a pipe holds, even with pages of 64 KiB.
overfull=$((17 * 65536))

check()
{
	if "$@"; then echo "ok $*"; else echo "not ok $*"; status=1; fi
}

generate()
{
	rm -rf trace && mkdir trace &&
		"$PERF" test -w cs_etm_generate trace no-log instructions=400000 "$@"
}

# A thread that takes turns on two of three CPUs, while perf record reads the buffers.
rounds()
{
	printf '%s\n' 'record pipe cpus=0-2' 'code prog' 'main: b.ne main; svc; b main' 'end' \
		'process 100 prog'
	for round in {1..20}; do
		printf '%s\n' "on cpu$((round % 2)) 100" 'repeat 100 run TTTN 2' 'stop' 'read'
	done
}

# The second half is sent only once there is output, so waiting for the end would hang.
streams()
{
	local half

	rounds >rounds.scn && rm -rf trace && mkdir trace &&
		"$PERF" test -w cs_etm_scenario rounds.scn trace "$@" || return
	half=$(($(stat -c %s trace/perf.data) / 2))
	"$PERF" script -i - --itrace=b -F tid,ip,addr <trace/perf.data >whole || return

	rm -f fifo && mkfifo fifo || return
	{
		head -c "$half" trace/perf.data
		cat fifo >/dev/null
		tail -c "+$((half + 1))" trace/perf.data
	} | timeout -s KILL 120 "$PERF" script -i - --itrace=b -F tid,ip,addr | {
		IFS= read -r line
		: >fifo
		echo "$line"
		cat
	} >out && cmp out whole
}

# perf is blocked on its output, in mid-decode, when the signal comes.
interrupts()
{
	local pid lines

	generate "$@" && rm -f fifo && mkfifo fifo || return
	"$PERF" script -i trace/perf.data --itrace=i1i -F ip >fifo &
	pid=$!
	lines=$({ read -r _ && kill -INT "$pid" && wc -l; } <fifo)
	wait "$pid" && [ "$lines" -lt 200000 ]
}

# FINISHED_ROUND records of 32 KiB, which mean nothing before the first event.
padding()
{
	local size

	for ((size = 0; size < overfull; size += 32768)); do
		printf '\104\0\0\0\0\0\0\200%32760s' ''
	done
}

# start_reader ARG...: run perf on the fifo "in", which stays open as descriptor 3, and send it
# the file "start". Once that is written, perf is reading records, so it catches SIGINT.
start_reader()
{
	rm -f in && mkfifo in || return
	"$PERF" "$@" -i - <in >out 2>err &
	reader=$!
	exec 3>in
	cat start >&3
}

# The reader must end though the pipe is open.
reader_ends()
{
	local result

	wait "$reader"
	result=$?
	exec 3>&-
	return "$result"
}

# CPU 2 says nothing, so that the decoder still holds trace when the input stops.
quiet_pipe()
{
	rounds >rounds.scn && rm -rf trace && mkdir trace &&
		"$PERF" test -w cs_etm_scenario rounds.scn trace &&
		{ head -c 16 trace/perf.data && padding; } >start && tail -c +17 trace/perf.data >rest
}

delivers_while_the_writer_is_silent()
{
	quiet_pipe && cat start rest | "$PERF" "$@" --itrace=i1i -i - >whole &&
		start_reader "$@" --itrace=i1i || return
	cat rest >&3
	kill -INT "$reader"
	reader_ends && [ -s whole ] && grep -q '^Interrupted before' err || return
	# A table also says that it is partial.
	[ "$1" != report ] || grep -q '^# Incomplete' out || return
	cmp <(grep -aiv '^# \(in\)\?complete' out) <(grep -aiv '^# \(in\)\?complete' whole)
}

# As perf record does when the same Ctrl-C reaches it. That takes a few rounds: after 16,
# perf would give up on the writer.
takes_what_the_writer_adds_as_it_exits()
{
	local before

	quiet_pipe && start_reader script --itrace=i1i -F ip || return
	before=$(($(stat -c %s rest) * 3 / 4))
	head -c "$before" rest >&3
	kill -INT "$reader"
	tail -c "+$((before + 1))" rest >&3
	exec 3>&-
	reader_ends && [ ! -s err ] && [ "$(wc -l <out)" = "$(wc -l <trace/executed.instructions)" ]
}

gives_up_on_a_writer_that_goes_on()
{
	local writer result

	quiet_pipe && start_reader script --itrace=i1i -F ip || return
	cat rest >&3
	# FINISHED_ROUND records, until the pipe breaks.
	while printf '\104\0\0\0\0\0\10\0'; do :; done >&3 2>/dev/null &
	writer=$!
	kill -INT "$reader"
	reader_ends && [ "$(wc -l <out)" = "$(wc -l <trace/executed.instructions)" ]
	result=$?
	wait "$writer"
	return "$result"
}

# Only enough output is read in between to show that perf has taken the first interrupt.
# The sleep is part of the input: perf takes two signals within 20 ms for one.
a_second_interrupt_drops_the_rest()
{
	local pid lines

	generate pipe && rm -f fifo && mkfifo fifo || return
	"$PERF" script -i - --itrace=i1i -F ip < <(cat trace/perf.data) >fifo 2>err &
	pid=$!
	lines=$({
		read -r _ && kill -INT "$pid" && head -c "$overfull" >/dev/null &&
			sleep 0.03 && kill -INT "$pid" && wc -l
	} <fifo)
	wait "$pid" && [ "$lines" -lt 200000 ] && grep -q '^Interrupted again.*trace.*dropped' err
}

check streams sink=trbe
check streams sink=etr
check streams timestamps=off
check interrupts timestamps=on
check interrupts timestamps=off
check interrupts pipe
check delivers_while_the_writer_is_silent script -F tid,ip
check delivers_while_the_writer_is_silent report --stdio
check delivers_while_the_writer_is_silent inject
check takes_what_the_writer_adds_as_it_exits
check gives_up_on_a_writer_that_goes_on
check a_second_interrupt_drops_the_rest
exit $status
