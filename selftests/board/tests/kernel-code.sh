#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel and its modules are decoded from the code that ran, which the kernel
# has patched and relocated. The truth is the witness's log. saved-code.sh tests the cache.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/board/code.sh
. "$TOP/selftests/board/code.sh"

new_root board
# Documentation/dev-tools/autofdo.rst. The host does its second step, with a shorter period.
on_board --cpus 1 <<'END'
perf record -q -o etm.data -e cs_etm/@tmc_etr0/k -a -- asker 100
perf record -q -o switched -e cs_etm/@tmc_etr0/ -m,64K --snapshot-call cue --switch-output -- \
	actor logged-cue >/dev/null
cp -a ~/.debug board
END
on_board --kpti --timeout 900 --witness kaslr.ran <<'END'
pin 0
cd /tmp
# Its page of code is at the start of the vmalloc area, far from the modules.
echo 'p:far __arm64_sys_reboot' >/sys/kernel/tracing/kprobe_events
ulimit -f 100000
open_fifos
# To list BPF's trampolines, perf would read kallsyms at each switch, and so be late to answer.
start_recording kaslr -e cs_etm// -C 1 --kcore --switch-output --no-bpf-event
settle
# Its write runs the modules of 9p.
taskset -c 1 maze 500 500 >"$OLDPWD/maze.out"
# An ETR hands its trace over only when it stops.
control disable
settle
kill -USR2 $perf
until compgen -G 'kaslr.data.2*' >/dev/null; do
	control ping
done
control ping
ls kaslr.data/kcore_dir >answered.ls 2>&1 || true
control stop
wait $perf
cp -a answered.ls kaslr.data.* "$OLDPWD"
END
files=(kaslr.data.2*)
ln -sfn "${files[0]}" kaslr.data
make_vmlinux "${KERNELS[0]}" kaslr.data/kcore_dir/kallsyms "$(id_of kaslr '[kernel.kallsyms]')"

recipe()
{
	quietly "$PERF" --buildid-dir "$PWD/board/.debug" inject -f -i etm.data -o injected.data \
		--itrace=i5003il "$@"
	expect "the samples" "$(decode injected -F ip,brstack 2>/dev/null | grep -c /0xffff)" -gt 10
}

switched()
{
	local files=(switched.2*[0-9])

	ln -sf "${files[0]}" switched.data
	ROOT=board decode switched --itrace=ce -F ip,sym &>switched.script
	grep -q el0t_64_sync switched.script
	! grep 'Bad packet\|CS ETM: .*code' switched.script || fail "that is not the code that ran"
}

# Both threads are on one CPU, and a copy takes it seconds.
copies_aside()
{
	! grep -x kcore answered.ls || fail "perf did not answer until it had copied kcore"
	cmp "${files[0]}/kcore_dir/kallsyms" "${files[1]}/kcore_dir/kallsyms"
	[ -s "${files[1]}/kcore_dir/kcore" ]
}

# in_module NAME FILE: how many of the file's addresses are in that module's first page.
in_module()
{
	grep -c "^$(awk -v name="$1" '$1 == name { print substr($6, 3, 13) }' \
		    kaslr.data/kcore_dir/modules)" "$2" || true
}

# With the module's file at hand, but no copy of the code that ran.
unsaved()
{
	new_root unsaved
	ln -sf kaslr.data/data unsaved.data
	"$PERF" --buildid-dir "$PWD/unsaved/.debug" buildid-cache --add \
		"$BUILD/board/linux-${KERNELS[0]}"/modules/*-9pnet_virtio.ko
	ROOT=unsaved instructions unsaved -k "$PWD/vmlinux.made" >unsaved.ips 2>unsaved.errors
	once "[9pnet_virtio]: a module's file is not relocated" unsaved.errors
	once "the kernel patches its own code, so " unsaved.errors
	expect "the kernel's instructions" "$(grep -cE '^ffff.{12}' unsaved.ips)" -gt 10000
	expect "the module's instructions that ran" "$(in_module 9pnet_virtio kaslr.ran)" -gt 0
	expect "those that were decoded" "$(in_module 9pnet_virtio unsaved.ips)" = 0
}

# KPTI enters and leaves the kernel through an alias, of which there is no copy.
kaslr()
{
	expect "the trampoline's instructions" "$(grep -c ^ffffff kaslr.ran)" -gt 0
	grep -v ^ffffff kaslr.ran >kaslr.mapped
	witnessed kaslr.mapped kaslr "$@"
}

check "the kernel's AutoFDO recipe decodes with no error" recipe
check "so it does with vmlinux, and modules that have no file" recipe -k "$PWD/vmlinux.made"
check "--switch-output saves the kernel's code too" switched
check "with no copy, perf says so and decodes no module" unsaved
check "--kcore with KASLR and KPTI" kaslr
check "--kcore with KASLR and KPTI, and vmlinux" kaslr -k "$PWD/vmlinux.made"
check "--switch-output goes on reading while it copies kcore" copies_aside
