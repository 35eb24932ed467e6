#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: trace that is not decoded is skipped in a pipe

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

{
	stream_start
	stream_sample 0x1 1000; stream_trace 0; stream_sample 0x2 2000
} > perf.data
check "--no-itrace" "1 2" perf script -i perf.data -F ip --no-itrace
stream_exit
