#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samples come out of a pipe before it ends, Ctrl-C stops the decode of a file,
# and on a live pipe it first delivers what has arrived.

scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
status=0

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

	: >out
	# shellcheck disable=SC2094 # watching the output is the point
	{
		head -c "$half" trace/perf.data
		timeout 20 sh -c 'until [ -s out ]; do sleep 0.05; done' &&
			tail -c "+$((half + 1))" trace/perf.data
	} | "$PERF" script -i - --itrace=b -F tid,ip,addr >out && cmp out whole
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

# start_reader ARG...: run perf on the fifo "in", which stays open as descriptor 3.
start_reader()
{
	rm -f in && mkfifo in || return
	"$PERF" "$@" -i - <in >out 2>err &
	reader=$!
	exec 3>in
}

# Wait until it catches SIGINT, which is bit 1 of the mask.
interrupt_reader()
{
	timeout 60 sh -c "until grep -q '^SigCgt:.*[2367abef]\$' /proc/$reader/status; do
		sleep 0.05; done" && kill -INT "$reader"
}

# The reader must end though the pipe is open.
reader_ends()
{
	timeout 120 tail -s 0.1 --pid="$reader" -f /dev/null || kill -KILL "$reader"
	exec 3>&-
	wait "$reader"
}

# CPU 2 says nothing, so that the decoder still holds trace when the input stops.
quiet_pipe()
{
	rounds >rounds.scn && rm -rf trace && mkdir trace &&
		"$PERF" test -w cs_etm_scenario rounds.scn trace
}

delivers_while_the_writer_is_silent()
{
	quiet_pipe && "$PERF" "$@" --itrace=i1i -i - <trace/perf.data >whole &&
		start_reader "$@" --itrace=i1i || return
	cat trace/perf.data >&3
	interrupt_reader
	reader_ends && [ -s whole ] && cmp out whole && grep -q '^Interrupted before' err
}

# As perf record does when the same Ctrl-C reaches it.
takes_what_the_writer_adds_as_it_exits()
{
	quiet_pipe && start_reader script --itrace=i1i -F ip || return
	head -c 2000 trace/perf.data >&3
	interrupt_reader
	tail -c +2001 trace/perf.data >&3
	exec 3>&-
	reader_ends && [ ! -s err ] && [ "$(wc -l <out)" = "$(wc -l <trace/executed.instructions)" ]
}

gives_up_on_a_writer_that_goes_on()
{
	local writer result

	quiet_pipe && start_reader script --itrace=i1i -F ip || return
	cat trace/perf.data >&3
	# FINISHED_ROUND records, until the pipe breaks.
	while printf '\104\0\0\0\0\0\10\0'; do :; done >&3 2>/dev/null &
	writer=$!
	interrupt_reader
	reader_ends && [ "$(wc -l <out)" = "$(wc -l <trace/executed.instructions)" ]
	result=$?
	wait "$writer"
	return "$result"
}

# The output is not read in between, so the first interrupt cannot finish the decode.
a_second_interrupt_drops_the_rest()
{
	local pid lines

	generate pipe && rm -f fifo && mkfifo fifo || return
	"$PERF" script -i - --itrace=i1i -F ip < <(cat trace/perf.data) >fifo 2>err &
	pid=$!
	lines=$({
		read -r _ && for _ in 1 2; do
			kill -INT "$pid"
			timeout 60 sh -c "until grep -q '^ShdPnd:.0*\$' /proc/$pid/status; do
				sleep 0.05; done"
			sleep 0.5
		done && wc -l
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
