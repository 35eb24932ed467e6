#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: a pipe that ends inside a record is read up to there

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

warning="WARNING: The pipe ends inside a record. Using what came before the cut."

{ stream_start; stream_sample 0x1 1000; stream_trace 0; } > whole

# cut_off BYTES COMMAND...
cut_off()
{
	head -c "-$1" whole | timeout 60 perf "${@:2}" -i -
}

inject()
{
	cut_off "$1" inject -o injected && perf script -i injected -F ip --no-itrace 2> /dev/null
}

check "in the trace" "$warning 1" cut_off 5 script -F ip --no-itrace
check "before the trace" "$warning 1" cut_off 16 script -F ip --no-itrace
check "in a record" "$warning 1" cut_off 20 script -F ip --no-itrace
check "in a record's header" "$warning 1" cut_off 60 script -F ip --no-itrace
check "between records" "1" cut_off 64 script -F ip --no-itrace
check "perf inject writes a whole file" "$warning 1" inject 5
stream_exit
