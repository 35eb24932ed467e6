#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The arm64 package's perf takes a snapshot on the board, and decodes it there.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../board/lib.sh"

# Only what the package depends on, and what those packages need in turn.
dpkg-deb -x "$BUILD"/deb/*_arm64.deb ours || exit
read -ra depends < <(dpkg-deb -f "$BUILD"/deb/*_arm64.deb Depends | sed 's/([^)]*)//g; s/,//g')
"$TOP/scripts/debian-fetch" "$CROSS_SUITE" arm64 ours "${depends[@]}" libexpat1 libbz2-1.0 || exit
[ -e ours/lib ] || ln -s usr/lib ours/lib

on_board --lossless --cpus 2 <<'END'
perf()
{
	ours/lib/ld-linux-aarch64.so.1 --library-path ours/lib/aarch64-linux-gnu:ours/usr/lib/aarch64-linux-gnu \
		ours/usr/bin/perf-coresight "$@"
}
perf version --build-options >version
perf record -e cs_etm//u -m,32K -Se -o wrapped.data -- maze 7000
perf report -D -i wrapped.data | grep PERF_RECORD_AUXTRACE >buffers
perf script -i wrapped.data --itrace=i1i -F ip >decoded
END

has_features()
{
	grep -q -- -coresight version
	expect features "$(grep -cE ' (libopencsd|libpython|dwarf|libslang): \[ on ' version)" = 4
}

is_the_end_of_what_ran()
{
	grep -q 'AUXTRACE size: 0x8000 ' buffers
	expect instructions "$(wc -l <decoded)" -gt 10000
	executed "$PROGRAMS/maze" 7000 >ran
	tail -n "$(wc -l <decoded)" ran | diff -w - decoded >difference
}

check "has features" has_features
check "a wrapped snapshot is the whole buffer, and the end of what ran" is_the_end_of_what_ran
