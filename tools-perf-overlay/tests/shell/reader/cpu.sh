#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: --cpu needs a CPU only from events that have samples

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

{
	stream_magic
	stream_event 2 9 no-cpu
	stream_event 1 0
	stream_sample 0x1 1000 0; stream_sample 0x2 2000 1
} | perf inject -i - -o dummy
check "a dummy event with no CPU" "*bound 2" perf script -i dummy -F ip -C 1

{ stream_magic; stream_event 1 0 no-cpu; stream_round; } | perf inject -i - -o none
check "samples with no CPU" "*does not contain CPU events*FAILED" perf script -i none -C 1
stream_exit
