#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Write a pipe-mode recording by hand, to test how perf reads it.

stream_dir=$(mktemp -d "${TMPDIR:-/tmp}/perf-stream.XXXXXX") || exit 1
trap 'rm -rf "$stream_dir"' EXIT
cd "$stream_dir" || exit 1
export HOME=$stream_dir DEBUGINFOD_URLS='' LC_ALL=C
stream_status=0

# check NAME EXPECTED COMMAND...: it succeeds, and prints just these words, errors included.
check()
{
	local got

	got=$(set -o pipefail; "${@:3}" 2>&1 | tr -s '[:space:]' ' ') || got+=" FAILED"
	got=${got# }
	# shellcheck disable=SC2053 # EXPECTED is a pattern
	if [[ ${got% } == $2 ]]; then
		echo "ok $1"
	else
		printf 'expected: %s\nprinted:  %s\nnot ok %s\n' "$2" "$got" "$1"
		stream_status=1
	fi
}

stream_exit()
{
	exit $stream_status
}

# bytes SIZE NUMBER...: each in little-endian order.
bytes()
{
	local number i text=

	for number in "${@:2}"; do
		for ((i = 0; i < $1; i++)); do
			printf -v text '%s\\x%02x' "$text" $((number >> 8 * i & 255))
		done
	done
	printf %b "$text"
}

# stream_record TYPE WORD...: a record from user space, of 64-bit words.
stream_record()
{
	bytes 8 $(($1 | 2 << 32 | 8 * $# << 48)) "${@:2}"
}

# stream_event ID CONFIG [no-cpu]: a software event. 0 is cpu-clock, and 9 is dummy.
stream_event()
{
	# IDENTIFIER, IP, TID, TIME and CPU.
	local sample_type=$((0x10087)) sample_id_all=$((1 << 18))

	[ "$3" != no-cpu ] || sample_type=$((0x10007))
	stream_record 64 $((1 | 64 << 32)) "$2" 1 $sample_type 0 $sample_id_all 0 0 "$1"
}

stream_magic()
{
	printf PERFILE2
	bytes 8 16
}

stream_start()
{
	stream_magic
	stream_event 1 0
}

# stream_sample IP TIME [CPU]: of event 1, in process 100.
stream_sample()
{
	stream_record 9 1 "$1" $((100 | 100 << 32)) "$2" "${3:-0}"
}

stream_round()
{
	stream_record 68
}

# stream_trace CPU: an AUXTRACE record and its data, which is no valid record.
stream_trace()
{
	stream_record 71 16 0 0 "$1" "$1"
	bytes 8 0 0
}

# stream_file SIZE: the start of a file that has event 1, SIZE bytes of records and no features.
stream_file()
{
	printf PERFILE2
	bytes 8 104 80 112 80 192 "$1" 0 0 0 0 0 0
	bytes 8 1
	stream_event 1 0 | head -c 72 | tail -c 64
	bytes 8 104 8
}
