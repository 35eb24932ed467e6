#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: a damaged time costs only its own record

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

# Each round has a sample that is earlier than one in the round before.
{
	stream_start
	stream_sample 0x2 2000; stream_sample 0xbad $((1 << 60)); stream_round
	stream_sample 0x1 1000; stream_sample 0x4 4000; stream_round
	stream_sample 0x3 3000; stream_sample 0x6 6000; stream_round
	stream_sample 0x5 5000; stream_sample 0x8 8000; stream_round
	stream_sample 0x7 7000; stream_round
} > perf.data
check "the other samples stay in order" "1 2 3 4 5 6 7 8 bad" perf script -i perf.data -F ip
stream_exit
