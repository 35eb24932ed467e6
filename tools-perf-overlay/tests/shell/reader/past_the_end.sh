#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: a record that runs past the end of a file is an error

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

refused()
{
	timeout 60 perf "$@"
	# perf's own failures are 1, or 256 - errno.
	[[ $? == @(1|2??) ]]
}

{ stream_file 56; stream_sample 0x1 1000; bytes 4 68; bytes 2 0 0xfff8; } > long
check "a record" "*0xf0 in long runs past the end of the data 1" refused script -i long -F ip

{ stream_file 52; stream_sample 0x1 1000; bytes 4 68; } > short
check "half a header" "*0xf0 in short runs past the end of the data 1" refused script -i short -F ip

{ stream_file 48; stream_record 71 0x100000 0 0 0 0; } > trace
check "trace" "*size 0x100000 runs past the end of the data*" refused inject -i trace -o injected
stream_exit
