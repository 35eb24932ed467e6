#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: what a compressed record unpacks to is freed

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

limited()
(
	ulimit -v $((2 << 20)) && exec perf "$@"
)

# A sanitizer that cannot start here has found nothing, so keep that out of its log.
if ! ASAN_OPTIONS='' UBSAN_OPTIONS='' limited check -q feature zstd 2> /dev/null; then
	echo "Skip: perf has no zstd, or needs more address space, as a sanitizer does"
	exit 2
fi

# A COMPRESSED record. The stream is one endless zstd frame of stored blocks.
compressed_sample()
{
	local frame=$(($1 == 1 ? 6 : 0))

	bytes 8 $((81 | (8 + frame + 3 + 48) << 48))
	[ $frame = 0 ] || bytes 1 0x28 0xb5 0x2f 0xfd 0x00 0x48
	bytes 3 $((48 << 3))
	stream_sample "$1" $((1000 - $1))
}

# HEADER_COMPRESSED asks for 128 MiB for each of 32 records, which is twice the limit.
{
	stream_start
	bytes 8 $((80 | 40 << 48)) 27
	bytes 4 0 1 1 1 $((128 << 20)) 0
	for n in {1..32}; do compressed_sample "$n"; done
} > perf.data
check "and the samples are still sorted" "20 1f 1e * 3 2 1" limited script -i perf.data -F ip
stream_exit
