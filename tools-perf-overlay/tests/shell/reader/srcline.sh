#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# reader: a small position-independent program has source lines

# shellcheck source=../lib/perf_stream.sh
. "$(dirname "$0")/../lib/perf_stream.sh"

printf 'int main(void)\n{\n\treturn 0;\n}\n' > prog.c
if ! perf check -q feature dwarf || ! cc -g -fPIE -pie -o small prog.c; then
	echo "Skip: needs libdw and a C compiler"
	exit 2
fi
main=0x$(nm small | awk '$3 == "main" { print $1 }')
pid=$((100 | 100 << 32))
{
	stream_start
	# An MMAP of /small.
	stream_record 1 $pid 0x10000000 0x100000 0 0x6c6c616d732f $pid 500 0 1
	stream_sample $((0x10000000 + main)) 1000
} > perf.data

# Other ways to find a line must not cover for libdw.
printf '[addr2line]\nstyle = libdw\n' > .perfconfig
check "by libdw" "* main prog.c:2" perf script -i perf.data --symfs . -F ip,sym,srcline
stream_exit
