#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel changes its code while perf records, and arm64 reports none of that.
# After each change maze runs once. The truth is the witness's log of that run.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

RUNS=(plain keys function graph kprobes undone ebpf seccomp)

cat >changes.sh <<'END'
# A module needs no veneers if KASLR puts it within 128 MiB of the kernel.
kernel=$(awk '$3 == "_stext" { print "0x" $1; exit }' /proc/kallsyms)
module=$(awk '$1 == "9pnet" { print $6 }' /proc/modules)
((kernel - module > 129 << 20)) || exit 0

here=$PWD
pin 0
cd /sys/kernel/tracing
echo '*fs_*write*' '*getppid' 'p9_client_*' 'schedule*' >set_ftrace_filter
# The copy has this key on, and the rest off.
echo 1 >events/kmem/kfree/enable
cd /tmp
open_fifos
# Its writes run the modules of 9p, which call the kernel through veneers.
run()
{
	taskset -c 1 maze 1000 1000 1000 </dev/null >"$here/maze.out"
}

start_recording all -e cs_etm// -C 1 -m,64M --kcore
settle
cd /sys/kernel/tracing
run

echo 1 >/proc/sys/kernel/sched_schedstats
echo 0 >events/kmem/kfree/enable
for event in sched/sched_switch kmem/mm_page_alloc 9p/9p_client_req; do
	echo 1 >events/$event/enable
done
run

echo function >current_tracer
run
echo function_graph >current_tracer
run
echo nop >current_tracer

printf '%s\n' 'p:entry vfs_write' 'r:exit ksys_write' >kprobe_events
echo 1 >events/kprobes/enable
run

echo 0 >events/enable
echo 0 >/proc/sys/kernel/sched_schedstats
run

# Once perf has answered, it has had time to fetch the program.
for option in '' -s; do
	filtered $option sh -c 'echo ping >&3; read -r ack <&4
		taskset -c 1 maze 1000 1000 1000 </dev/null >&7'
done
# Timer interrupts find some of these calls in the filter.
filtered -s taskset -c 1 asker 1000
control stop
wait $perf
cp -a /tmp/all.data "$here"
END

# One boot in about twenty has no veneers, and records nothing.
# Neoverse N2 enters the kernel through the vectors against Spectre-BHB.
for _ in {1..8}; do
	[ -e all.data ] || on_board --kernel "${KERNEL:-${KERNELS[0]}}" --cpu neoverse-n2 \
		--timeout 900 --witness all.ran <changes.sh
done

# entries SUFFIX: from lines of "FROM TO", write to RUN.SUFFIX the name of each function of the
# copy that is jumped to. A run begins with the first of maze's three phases.
entries()
{
	awk -v runs="${RUNS[*]}" -v suffix="$1" -v phase="$(address_of "$PROGRAMS/maze" maze_phase)" '
	function low(hex, i, n) {
		for (i = 10; i <= 16; i++)
			n = 16 * n + index("0123456789abcdef", substr(hex, i, 1))
		return n
	}
	BEGIN { split(runs, run) }
	NR == FNR { if ($2 ~ /[tTwW]/) name[$1] = $3; next }
	$2 == phase && phases++ % 3 == 0 { file = run[++nr] "." suffix }
	$2 == "end" { file = "" }
	file && $2 in name && low($2) != low($1) + 4 { print name[$2] >file }
	' all.data/kcore_dir/kallsyms -
}

# The witness logs from one of maze's hints to the other. It logs only what completes, so
# a branch does not count if an exception comes before the first instruction at its target.
awk 'NR == 1 { first = $1 } { print last, $1 == first ? "end" : $1; last = $1 }' all.ran | entries ran
decode all --itrace=be -F flags,ip,addr 2>all.warnings | awk '
	/trace error/ { print >"all.errors"; next }
	!(/ int / && $(NF - 2) == to) { print from, to }
	{ from = $(NF - 2); to = $NF }' | entries decoded
decode all --call-summary --comms maze,asker 2>/dev/null >all.summary

# as_it_ran RUN FUNCTION...: functions were entered as the witness saw, and those are among them.
as_it_ran()
{
	local name

	head -n "$(wc -l <"$1.ran")" "$1.decoded" >"$1.head"
	same "the functions of $1" "$1.ran" "$1.head"
	for name in "${@:2}"; do
		grep -qx "$name" "$1.ran" || fail "$name never ran"
	done
}

# calls FUNCTION: how many whole calls the summary has, and how many that are cut.
calls()
{
	awk -v name="$1" '$(NF - 1) == name { whole += $1; cut += $2 } END { print whole + 0, cut + 0 }' \
		all.summary
}

no_errors()
{
	[ ! -e all.errors ] || fail "that is not the code that ran: $(head -n 3 all.errors)"
	once "classic BPF filters is left out" all.warnings
	expect "the warnings" "$(wc -l <all.warnings)" = 1
}

whole_calls()
{
	local name

	expect "maze's phases" "$(calls maze_phase)" = "$((3 * ${#RUNS[@]})) 0"
	expect "its writes" "$(calls ksys_write)" = "$((2 * ${#RUNS[@]})) 0"
	expect "asker's loop" "$(calls ask_parent)" = "1 0"
	for name in ftrace_caller return_to_handler __kretprobe_trampoline __seccomp_filter \
		    __bp_harden_el1_vectors __arm64_sys_getppid; do
		[[ $(calls $name) == [1-9]*' 0' ]] || fail "$name has these whole and cut: $(calls $name)"
	done
	expect "the kprobes' slots" "$(calls kprobe_insn_page)" = "0 0"
}

# Each program has two functions, and each run writes twice.
ebpf()
{
	as_it_ran ebpf bpf_ktime_get_ns
	expect "the calls of BPF" \
		"$(awk '/\(bpf_prog_/ { n += $1 + 100 * $2 } END { print n }' all.summary)" = 8
}

# A veneer with no name would pass for a part of its module's last function.
modules()
{
	decode all --itrace=c --comms maze -F flags,ip,addr,sym,symoff,dso 2>/dev/null |
		sed -n 's/^ *call .*=> *\w* \(.*(\[\(9p.*\|netfs\)\])\)$/\1/p' | sort -u >all.callees
	grep -qxF 'p9_client_rpc+0x0 ([9pnet])' all.callees || fail "9pnet does not have its name"
	grep -qxF 'kfree@plt+0x0 ([9pnet])' all.callees || fail "no veneer has a name"
	! grep -vF '+0x0 ' all.callees || fail "those are not functions"
}

# The page of the kprobes is made before this part of the trace is decoded.
later()
{
	local time

	time=$(awk '$(NF - 1) == "__kretprobe_trampoline" { print $(NF - 2) }' all.summary)
	expect "the errors" "$(errors all --time "${time%,*}," 2>/dev/null)" = 0
}

check "no error, and one warning for the code that cannot be read" no_errors
check "the kernel as it was copied" as_it_ran plain __traceiter_kfree
check "static keys, turned on and off" as_it_ran keys __traceiter_mm_page_alloc trace_event_raw_event_9p_client_req
check "the function tracer" as_it_ran function function_trace_call
check "the function-graph tracer" as_it_ran graph return_to_handler
check "kprobes and kretprobes" as_it_ran kprobes __kretprobe_trampoline_handler
check "all that turned off again" as_it_ran undone
check "eBPF that is loaded during the recording" ebpf
check "a seccomp filter" as_it_ran seccomp __seccomp_filter
check "none of it cuts a call, nor do Spectre-BHB's vectors" whole_calls
check "modules and their veneers have names" modules
check "--time keeps the kprobes' page" later
