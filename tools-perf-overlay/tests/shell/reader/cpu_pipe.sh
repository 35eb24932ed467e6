#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: --cpu works on a pipe

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

{ stream_start; stream_sample 0x1 1000 0; stream_sample 0x2 2000 1; } > samples
check "samples" "2" perf script -i samples -F ip -C 1

{ stream_magic; stream_event 1 0 no-cpu; stream_round; } > none
check "samples with no CPU" "*does not contain CPU events*FAILED" perf script -i none -C 1

# The AUXTRACE_INFO is Intel BTS's, whose decoder queues buffers as most do.
{
	stream_start
	stream_record 70 2 99 0 1 0 0 0
	stream_trace 0; stream_sample 0x1 1000 0; stream_sample 0x2 2000 1
} > trace
check "another CPU's trace is skipped" "2" perf script -i trace -F ip -C 1
check "or dumped" "*PERF_RECORD_SAMPLE*" perf report -i trace -D -C 1
stream_exit
