#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# arm-cs-trace-disasm.py on the board's recordings. Upstream's test of it cannot
# run there, because only the host's perf has Python.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

SCRIPTS=$BUILD/src/tools/perf

on_board --cpus 1 --witness kernel.ran <<'END'
perf --buildid-dir "$PWD/binaries" record -o user.data -e cs_etm//u -- maze 100 2>user.log
record kernel -e cs_etm//k --kcore -- maze 0 0 >/dev/null
END

# disassemble NAME SCRIPT_OPTION...: the address of each instruction that it shows.
disassemble()
{
	PERF_EXEC_PATH=$SCRIPTS "$PERF" --buildid-dir "$PWD/binaries" script -f -i "$1.data" \
		--itrace=b -s "python:$SCRIPTS/scripts/python/arm-cs-trace-disasm.py" -- \
		-d aarch64-linux-gnu-objdump "${@:2}" >"$1.text"
	# perf's copy of kcore maps the kernel twice, so objdump lists each range twice.
	awk '/>:$/ { again = $1 == start && $2 != section; start = $1; section = $2 }
	     $1 ~ /^[0-9a-f]+:$/ && !again { print substr($1, 1, length($1) - 1) }' \
		"$1.text" >"$1.ips"
	expect "the number of instructions" "$(wc -l <"$1.ips")" -gt 100
}

user()
{
	executed "$PROGRAMS/maze" 100 >user.ran
	disassemble user --stop-sample=60
	head -n "$(wc -l <user.ips)" user.ran >user.expected
	same "the disassembly" user.expected user.ips
}

# It starts at the last exception but one: maze's read(), which the witness saw.
kernel()
{
	local first

	first=$(decode kernel --itrace=b -F ip,addr,sym,symoff |
		awk '/=> .* vectors\+0x400/ { before = last; last = NR } END { print before }')
	disassemble kernel -k kernel.data/kcore_dir/kcore --start-sample="$first" \
		--stop-sample=$((first + 30))
	expect "the number of runs" "$(count_runs kernel.ran kernel.ips 2>&1)" = 1
}

check "user code" user
check "kernel code, from kcore" kernel
