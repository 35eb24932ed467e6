#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel and its modules are decoded from the code that ran, which the kernel
# has patched and relocated. The truth is the witness's log.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

VMLINUX=$BUILD/board/kernel/vmlinux

"$TOP/scripts/need-packages" bzip2 || exit

# TRBE's poll runs the board's module. taskset maps its code on a CPU that is not traced.
on_board --witness cached.ran <<'END'
pin 0
perf --buildid-dir "$PWD/cache" record -o cached.data -e cs_etm// -C 1 -- \
	taskset -c 1 maze 2000 2>cached.log
END
# Documentation/dev-tools/autofdo.rst, with a shorter period.
on_board --cpus 1 <<'END'
perf record -o /tmp/etm.data -e cs_etm/@tmc_etr0/k -a -- asker 100 2>etm.log
perf inject -i /tmp/etm.data -o /tmp/injected.data --itrace=i5003il 2>etm.errors
cp /tmp/injected.data .
cd /tmp
rm -r ~/.debug
perf record -o switched -e cs_etm/@tmc_etr0/ -m,64K --snapshot-call cue --switch-output -- \
	actor logged-cue &>/dev/null
files=(switched.2*[0-9])
perf script -i "${files[0]}" --itrace=ie -F ip,sym &>"$OLDPWD/switched.script"
perf script -i "${files[0]}" --itrace=c -F ip,sym &>>"$OLDPWD/switched.script"
END
on_board --kpti --witness kaslr.ran <<'END'
pin 0
# Its page of code is at the start of the vmalloc area, far from the modules.
echo 'p:far __arm64_sys_reboot' >/sys/kernel/tracing/kprobe_events
(ulimit -f 100000; record kaslr -e cs_etm// -C 1 --kcore -- taskset -c 1 maze 2000)
END

# Compressing the programs too would be slow.
"$PERF" buildid-list -f -i cached.data | grep -vF '[kernel.kcore]' | grep -o '^\w\+' >others
PATH=$(dirname "$PERF"):$PATH PERF_BUILDID_DIR=$PWD/cache \
	bash "$BUILD/src/tools/perf/perf-archive.sh" --exclude-buildids others cached.data >/dev/null

# quietly COMMAND...
quietly()
{
	"$@" 2>stderr
	[ ! -s stderr ] || fail "perf said: $(<stderr)"
}

# decode's --symfs has its own build ID cache, so this one gets its own root.
archived()
{
	mkdir -p "$1/.debug"
	ln -sf "$ROOT/usr" "$1"
	tar xf cached.data.tar.bz2 -C "$1/.debug"
	ROOT=$1 quietly witnessed cached.ran cached "${@:2}"
	expect "the modules' instructions" "$(grep -c ^ffff80007 cached.ran)" -gt 0
}

keeps_vmlinux()
{
	archived with-vmlinux -k "$VMLINUX"
	ROOT=with-vmlinux decode cached -k "$VMLINUX" --itrace=i1000i -F ip,dso --show-kernel-path \
		>cached.dsos
	grep -qF "$VMLINUX" cached.dsos
}

recipe()
{
	[ ! -s etm.errors ] || fail "perf said: $(<etm.errors)"
	expect "the samples" "$(decode injected -F ip,brstack 2>/dev/null | grep -c /0xffff)" -gt 10
}

# With the module's file at hand, but no copy of the code that ran.
unsaved()
{
	mkdir -p unsaved
	ln -sf "$ROOT/usr" unsaved
	"$PERF" --buildid-dir "$PWD/unsaved/.debug" buildid-cache --add "$BUILD/board/module/board.ko"
	ROOT=unsaved instructions cached -k "$VMLINUX" >unsaved.ips 2>unsaved.errors
	once "[board]: a module's file is not relocated" unsaved.errors
	once "the kernel patches its own code, so $VMLINUX differs" unsaved.errors
	expect "the kernel's instructions" "$(grep -c ^ffff80008 unsaved.ips)" -gt 10000
	expect "the modules' instructions" "$(grep -c ^ffff80007 unsaved.ips)" = 0
}

# KPTI enters and leaves the kernel through an alias, of which there is no copy.
kaslr()
{
	expect "the trampoline's instructions" "$(grep -c ^ffffff kaslr.ran)" -gt 0
	grep -v ^ffffff kaslr.ran >kaslr.mapped
	witnessed kaslr.mapped kaslr "$@"
}

switched()
{
	grep -q el0t_64_sync switched.script
	! grep 'Bad packet\|CS ETM: .*code' switched.script || fail "that is not the code that ran"
}

check "--switch-output saves the kernel's code too" switched
check "an archive of the kernel's code is private" test "$(stat -c %a cached.data.tar.bz2)" = 600
check "the kernel's AutoFDO recipe decodes with no error" recipe
check "perf archive has the kernel's code" archived without-vmlinux
check "vmlinux gives symbols, and the copy gives code" keeps_vmlinux
check "with no copy, perf says so and decodes no module" unsaved
check "--kcore with KASLR and KPTI" kaslr
check "--kcore with KASLR and KPTI, and vmlinux" kaslr -k "$VMLINUX"
