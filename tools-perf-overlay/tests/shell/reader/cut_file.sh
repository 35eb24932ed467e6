#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: an unfinished or truncated file is read as far as it goes

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

unfinished="WARNING: perf.data is unfinished: 'perf record' was killed,"
unfinished+=" ran out of disk space or is still running."
truncated="WARNING: perf.data is truncated in its data."
inside="It ends inside a record."
reading="Reading it as far as it goes."

{ stream_sample 0x1 1000; stream_sample 0x2 2000; stream_trace 0; } > records

# read_back DATA_SIZE BYTES [WORD...]: so many bytes of the records, and then the words.
read_back()
{
	{ stream_file "$1"; head -c "$2" records; bytes 8 "${@:3}"; } > perf.data
	timeout 60 perf script -i perf.data -F ip --no-itrace
}

inject()
{
	read_back "$@" &> /dev/null && perf inject -i perf.data -o injected &&
		perf script -i injected -F ip --no-itrace 2> /dev/null
}

check "killed between records" "$unfinished $reading 1 2" read_back 0 160
check "killed inside a record" "$unfinished $inside $reading 1" read_back 0 90
check "killed inside trace" "$unfinished $inside $reading 1 2" read_back 0 155
check "killed while it wrote the features" \
	"$unfinished Its last 16 bytes are not records. $reading 1 2" read_back 0 160 400 8
check "truncated" "$truncated $inside $reading 1" read_back 160 50
check "perf inject writes a whole file" "$unfinished $inside $reading 1 2" inject 0 155
stream_exit
