#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The board itself: its command, and that its trace says what ran. Stock perf is
# the judge of that as well as ours, so that two faults cannot cancel out.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

runs_anywhere()
{
	local dir="$WORK/it's a \$dir, \"too\"" status=0

	mkdir -p "$dir"
	cd "$dir"
	echo from-host >input
	"$TOP/scripts/board" --cpus 3 --stock \
		'pwd; nproc; command -v perf; cp input output; echo oops >&2; exit 7' \
		>"$WORK/stdout" 2>"$WORK/stderr" || status=$?
	expect "the status" $status = 7
	expect "the output" "$(<"$WORK/stdout")" = "$dir"$'\n3\n/usr/local/stock/perf'
	expect "the errors" "$(<"$WORK/stderr")" = oops
	cmp input output
}

# exits STATUS TEXT BOARD_ARG...
exits()
{
	local status=0

	"$TOP/scripts/board" "${@:3}" 2>stderr || status=$?
	expect "the status" $status = "$1"
	grep -qF -e "$2" stderr
}

check "runs in any directory, with the command's output and status" runs_anywhere
check "times out" exits 124 "timed out after 1 s" --timeout 1 'sleep 100'
check "refuses a bad option" exits 125 "--cpus takes a number" --cpus 17 true

on_board <<'END'
{ dmesg; cat /proc/cpuinfo /proc/net/protocols /sys/kernel/tracing/available_tracers; } >machine
grep . /proc/sys/net/core/bpf_jit_enable /dev/null >>machine
pin 1
record wraps -e cs_etm//u -m,128K -- maze 10000
record vm -e cs_etm// -m,16M -- hypervisor >/dev/null
record host-only -e cs_etm//H -m,16M -- hypervisor >/dev/null
END
on_board --lossless <<'END'
pin 1
record trbe -e cs_etm//u -m,128K -- maze 10000
record etr -e cs_etm/@tmc_etr0/u -- maze 10000
record retstack -e cs_etm/retstack/u -- maze 2000
record broadcast -e cs_etm/branch_broadcast/u -- maze 2000
record cycacc -e cs_etm/cycacc/u -- maze 2000
record filter -e cs_etm//u --filter 'filter walk_tree @ /usr/local/bin/maze' -- maze 2000
END
on_board --etm4 <<'END'
pin 1
record etm4 -e cs_etm//u -- maze 2000
END
# Stock perf cannot decode modules, so none may run on that CPU: no TRBE, no stop at a
# task switch, and nothing read from or written to the host.
on_board --no-trbe --witness kernel.ran <<'END'
pin 0
cat /usr/local/bin/maze >/dev/null
record kernel -e cs_etm// -C 1 --kcore -- taskset -c 1 maze 2000
END

# range_of FUNCTION: its address and size in maze, as qemu-user's -dfilter.
range_of()
{
	readelf -sW "$PROGRAMS/maze" | awk -v name="$1" '$8 == name { print "0x" $2 "+" $3 }'
}

# The driver's range includes the address after the function, and trace stops only at a branch.
# So if the compiler leaves no padding there, walk_deep() is traced too: it has one branch.
filtered=$(range_of walk_tree)
next=$(range_of walk_deep)
((filtered != ${next%+*})) || filtered+=,$next

executed "$PROGRAMS/maze" 10000 >long.ran
executed "$PROGRAMS/maze" 2000 >short.ran
executed -dfilter "$filtered" "$PROGRAMS/maze" 2000 >filter.ran

# The driver sets TRBE's limit at half of the buffer.
fills_its_buffer()
{
	decode trbe -D --no-itrace >trbe.dump
	expect "the records that start there" \
		"$(grep -c 'PERF_RECORD_AUX offset: 0x10000 ' trbe.dump)" -ge 1
}

# Stock perf sometimes drops what is in the last frame of an AUX record.
decodes_nearly_as()
{
	instructions "$2" >"$2.ips"
	diff "$1" "$2.ips" >"$2.diff" || true
	expect "the instructions that never ran" "$(grep -c '^>' "$2.diff")" = 0
	expect "the instructions dropped" "$(grep -c '^<' "$2.diff")" -lt 500
}

is_a_server()
{
	local sign

	for sign in 'started at EL2' 'VHE mode initialized' 'KASLR enabled' '^Features.* paca.* bti' \
		'^UNIX' '^TCP' '\<function\>' 'bpf_jit_enable:1'; do
		grep -q "$sign" machine || fail "no sign of '$sign'"
	done
}

# The interrupt comes after the block that is running. A cut packet can hold 24 branches more.
loses_little()
{
	local wraps

	wraps=$(errors wraps)
	expect "the wraps" "$wraps" -ge 1
	instructions wraps >wraps.ips 2>/dev/null
	expect "the instructions lost" $(($(wc -l <long.ran) - $(wc -l <wraps.ips))) -lt $((500 * wraps))
}

# packets_at_el1 NAME: the contexts at EL1, and the system calls that lead to one.
packets_at_el1()
{
	"$PERF_STOCK" report -f -D -i "$1.data" 2>/dev/null |
		awk '/I_EXCEPT/ { call = / Call;/ }
		     /Ctxt: / { contexts += /EL1/; calls += call && /EL1/; call = 0 }
		     END { print !!contexts, calls + 0 }'
}

traces_a_virtual_machine()
{
	expect "what is at EL1" "$(packets_at_el1 vm)" = "1 1"
	expect "what is at EL1 with H" "$(packets_at_el1 host-only)" = "0 0"
}

check "the machine has what a server has" is_a_server
check "a full TRBE loses a few instructions" loses_little
check "KVM's guest is traced, unless it is excluded" traces_a_virtual_machine
check "TRBE fills its buffer" fills_its_buffer
for judge in stock ours; do
	[ $judge = stock ] && with=(stock) || with=()
	check "a lossless TRBE loses nothing ($judge)" "${with[@]}" decodes_as long.ran trbe
	for name in retstack broadcast cycacc; do
		check "$name ($judge)" "${with[@]}" decodes_as short.ran $name
	done
	check "address filter ($judge)" "${with[@]}" decodes_as filter.ran filter
	check "kernel ($judge)" "${with[@]}" witnessed kernel.ran kernel
done
check "ETR (stock)" stock decodes_nearly_as long.ran etr
check "ETR (ours)" decodes_as long.ran etr
check "ETMv4 (stock)" stock decodes_nearly_as short.ran etm4
check "ETMv4 (ours)" decodes_as short.ran etm4
