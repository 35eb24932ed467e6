#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What perf record saves of the kernel and the vDSO, on each of the board's kernels.
# The truth is the witness's log, and the vDSO as the board's shell has it in memory.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/board/code.sh
. "$TOP/selftests/board/code.sh"

# It goes into a module's variable, and is not an instruction.
SECRET=0x00d5c3e8 SECRET_BYTES='\xe8\xc3\xd5\x00'

# The board works in its own memory, since it is slow to write to the host's disk.
cat >>guest.sh <<'END'
here=$PWD
cd /tmp
mkdir -p board/.debug
ln -s /tmp/board/.debug ~/.debug

# read_clock NAME
read_clock()
{
	perf record -o "$1.data" -e cs_etm//u -- leaper longjmp
	IFS=' -' read -r start end _ < <(grep -F '[vdso]' /proc/$$/maps)
	dd if=/proc/$$/mem of="$1.vdso" bs=4096 status=none skip=$((0x$start / 4096)) \
		count=$(((0x$end - 0x$start) / 4096))
}

hand_back()
{
	tar c -b 1000 -f "$here/$1" -- *
}
END

# maze's writes and reads run the modules of 9p, which call the kernel through veneers.
record_all()
{
	echo $SECRET >secret
	on_board --kernel "$kernel" --timeout 900 --witness all.ran <<-'END'
	cat "$here/secret" >/sys/module/netfs/parameters/debug
	read_clock ecv
	pin 0

	# Stock perf makes the same copy, with its data, as this series once did.
	open_fifos
	perf record -o first.data -e cs_etm// -C 1 -m,16M -D -1 --control fd:3,4 -- sh -c '
		/usr/local/stock/perf --buildid-dir /tmp/stock buildid-cache --kcore /proc/kcore
		echo enable >&3
		read -r <&4
		taskset -c 1 maze 500 500 >"$0/maze.out"' "$here"
	rm -r "$fifos"

	# While perf is stopped in the middle of its copy, make more records than a ring holds.
	perf record -o busy.data -e cs_etm// -a -Se -m16,64K -- true &
	until compgen -G 'board/.debug/*kcore*/new.*' >/dev/null; do
		sleep 0.1
	done
	kill -STOP $!
	compgen -G 'board/.debug/*kcore*/new.*' >/dev/null
	for ((i = 0; i < 2000; i++)); do
		echo -n busy
	done >/proc/$$/comm
	kill -CONT $!
	wait $!
	du -sk board/.debug/*kcore* >before.size

	# Flip a static key, move modules, patch a call of ftrace in, and load a BPF program.
	echo 1 >/proc/sys/kernel/sched_schedstats
	rmmod coresight_trbe coresight_etm4x coresight_tmc
	for driver in etm4x tmc trbe; do
		insmod /modules/coresight-$driver.ko
	done
	echo v9fs_file_read_iter >/sys/kernel/tracing/set_ftrace_filter
	echo function >/sys/kernel/tracing/current_tracer
	filtered perf record -o changed.data -e cs_etm// -C 1 -m,16M -- \
		sh -c 'taskset -c 1 maze 500 500 >&7 <"$0/secret"' "$here"
	du -sk board/.debug/*kcore* >after.size
	hand_back first.tar
	END
	tar xf first.tar
	awk 'NR == 1 { start = $1 } $1 == start { n++ }
	     { print >(n == 1 ? "first.ran" : "changed.ran") }' all.ran

	on_board --kernel "$kernel" --cpu neoverse-n1 --cpus 1 <<-'END'
	(cd "$here/board/.debug" && cp -a .build-id '[vdso]' ~/.debug)
	read_clock no-ecv
	hand_back second.tar
	END
	tar xf second.tar
}

# data_symbols COPY: the symbols of data that lie in its segments of code.
data_symbols()
{
	local type start size

	readelf -lW "$1/kcore" | while read -r type _ start _ size _ flags; do
		[[ $type != LOAD || $flags != *E* ]] || printf '%x %x\n' $((start)) $((start + size))
	done | sort -u | awk '
		NR == FNR { start[NR] = "x" $1; end[n = NR] = "x" $2; next }
		$2 ~ /[bBdDrR]/ {
			for (i = 1; i <= n; i++)
				if (start[i] <= "x" $1 && "x" $1 < end[i])
					print
		}' - "$1/kallsyms"
}

# secrets FILE...: how often they have the module's variable, or the kernel's banner.
secrets()
{
	cat "$@" | grep -aoP "$SECRET_BYTES|Linux version \d" | wc -l || true
}

# only_code COPY
only_code()
{
	expect "the size of the copy" "$(stat -c %s "$1/kcore")" -gt 10000000
	expect "the secrets in it" "$(secrets "$1"/kcore)" = 0
	data_symbols "$1" >data.symbols
	[ ! -s data.symbols ] || fail "it has data: $(head -n 3 data.symbols)"
}

# as_it_ran ROOT NAME [SCRIPT_OPTION...]
as_it_ran()
{
	ROOT=$1 quietly witnessed "$2.ran" "${@:2}"
}

no_data_cached()
{
	expect "the variable in stock perf's copy" \
		"$(grep -caP "$SECRET_BYTES" stock/*kcore*/*/*/kcore)" -gt 0
	only_code "$(entry board "$first")"
	expect "the secrets in the cache" "$(secrets board/.debug/*kcore*/*/kcore*)" = 0
}

shares()
{
	expect "the second recording's copy" "$(id_of busy '[kernel.kcore]')" = "$first"
	expect "the changed kernel's copy" "$changed" != "$first"
	expect "the KiB that it added" $(($(cut -f 1 after.size) - $(cut -f 1 before.size))) -lt 2048
}

changes()
{
	local name

	as_it_ran board changed
	ROOT=board decode changed --itrace=be -F ip,sym >changed.script
	for name in bpf_prog_ ftrace_caller v9fs_file_read_iter etm4_disable; do
		grep -q "$name" changed.script || fail "$name never ran"
	done
	! grep 'trace error' changed.script || fail "that is not the code that ran"
}

with_vmlinux()
{
	make_vmlinux "$kernel" "$(entry board "$first")/kallsyms" "$(id_of first '[kernel.kallsyms]')"
	as_it_ran board first -k "$PWD/vmlinux.made"
	ROOT=board decode first -k "$PWD/vmlinux.made" --itrace=i1000i -F ip,dso --show-kernel-path >first.dsos
	grep -qF vmlinux.made first.dsos
}

nothing_lost()
{
	ROOT=board decode busy --no-itrace --show-lost-events --show-task-events >busy.script
	grep -q 'PERF_RECORD_COMM exec: true' busy.script
	! grep LOST busy.script || fail "records were lost"
}

# archived ROOT NAME
archived()
{
	# An earlier archive must not pass its mode on.
	install -m 644 /dev/null "$2.data.tar.bz2"
	quietly archive "$1" "$2.data"
	expect "the archive's mode" "$(stat -c %a "$2.data.tar.bz2")" = 600
	new_root "$1.unpacked"
	untar "$2.data.tar.bz2" "$1.unpacked/.debug"
	only_code "$(entry "$1.unpacked" "$(id_of "$2" '[kernel.kcore]')")"
	expect "the secrets in the archive" "$(secrets "$1".unpacked/.debug/*kcore*/*/kcore*)" = 0
	as_it_ran "$1.unpacked" "$2"
}

# copy_root NAME: a root with the board's cache, from which a test may remove files.
copy_root()
{
	rm -rf "$1"
	cp -al board "$1"
}

outlives()
{
	copy_root pruned
	rm -r "$(entry pruned "$first")"
	as_it_ran pruned changed
}

damaged()
{
	local copy

	copy_root damaged
	copy=$(entry damaged "$changed")
	head -c 5000 "$copy/kcore.delta" >short
	mv -f short "$copy/kcore.delta"
	ROOT=damaged decode changed --itrace=i1i -F ip,dso >damaged.ips 2>damaged.errors
	once "Couldn't put together the kernel's code" damaged.errors
	# The code of BPF programs is in the recording itself.
	expect "the kernel's instructions" \
	       "$(grep -E '^ *ffff[0-9a-f]{12} ' damaged.ips | grep -vc bpf_prog_)" = 0
	! archive damaged changed.data 2>/dev/null || fail "perf archive did not fail"
}

old_cache()
{
	copy_root old
	cp --remove-destination stock/*kcore*/*/*/* "$(entry old "$first")"
	as_it_ran old first
	archived old first
}

old_kcore_dir()
{
	rm -rf dir.data all perf.all-*
	mkdir dir.data
	cp first.data dir.data/data
	cp -r stock/*kcore*/*/* dir.data/kcore_dir
	ln -sf first.ran dir.ran
	copy_root no-kcore
	rm -r no-kcore/.debug/*kcore*
	as_it_ran no-kcore dir

	archive no-kcore --all dir.data 2>/dev/null
	expect "the archive's mode" "$(stat -c %a perf.all-*)" = 600
	untar perf.all-* all
	only_code all/dir.data/kcore_dir
	ln -sf first.ran all.dir.ran
	ln -sfn all/dir.data all.dir.data
	as_it_ran no-kcore all.dir
}

# by_build_id NAME VDSO: decode it as a recording from before vDSOs had a hash, with
# VDSO in the cache under the build ID.
by_build_id()
{
	local id

	id=$(id_of "$1" '[vdso]')
	sed 's/\[vdso\.contents\]/[ignored.by.it]/' "$1.data" >unhashed.data
	new_root unhashed
	mkdir -p "$(entry unhashed "$id")"
	cp "$2" "$(entry unhashed "$id")/vdso"
	ROOT=unhashed decode unhashed --itrace=i1ie -F ip,dso
}

old_vdsos()
{
	local name

	for name in ecv no-ecv; do
		quietly by_build_id $name $name.vdso >$name.expected
		expect "the entries to the vDSO" "$(awk '{ print $2 }' $name.expected | uniq |
						    grep -c vdso)" -ge 12
		! grep 'trace error' $name.expected || fail "that is not the code that ran"
	done
	expect "the second build ID" "$(id_of no-ecv '[vdso]')" = "$(id_of ecv '[vdso]')"
	by_build_id no-ecv ecv.vdso >swapped 2>&1
	! cmp -s swapped no-ecv.expected || fail "either vDSO would do"
}

# two_vdsos ROOT
two_vdsos()
{
	local name

	for name in ecv no-ecv; do
		ROOT=$1 quietly decode $name --itrace=i1ie -F ip,dso >$name.script
		same "the instructions of $name" $name.expected $name.script
	done
}

archived_vdsos()
{
	local name

	new_root vdsos
	for name in ecv no-ecv; do
		quietly archive board $name.data
		untar $name.data.tar.bz2 vdsos/.debug
	done
	two_vdsos vdsos
}

never_the_other_vdso()
{
	copy_root one-vdso
	rm -r "$(entry one-vdso "$(id_of no-ecv '[vdso.contents]')")"
	ROOT=one-vdso decode no-ecv --itrace=i1i -F ip,dso >other.script 2>other.errors
	once "cannot read the code of [vdso]" other.errors
	expect "the vDSO's instructions" "$(grep -c vdso other.script)" = 0
}

for kernel in "${KERNELS[@]}"; do
	mkdir -p "$WORK/$kernel"
	cd "$WORK/$kernel" || exit
	cp ../guest.sh .
	record_all
	new_root board
	first=$(id_of first '[kernel.kcore]') changed=$(id_of changed '[kernel.kcore]')

	check "$kernel: the cache has the kernel's code as it ran" as_it_ran board first
	check "$kernel: the cache has none of the kernel's data" no_data_cached
	check "$kernel: vmlinux gives symbols, and the copy gives code" with_vmlinux
	check "$kernel: recordings share one copy" shares
	check "$kernel: a static key, modules, ftrace and BPF that changed since" changes
	check "$kernel: a copy outlives the one that it shares with" outlives
	check "$kernel: a damaged copy is not used" damaged
	check "$kernel: no record is lost while the copy is made" nothing_lost
	check "$kernel: perf archive has the code and no data" archived board changed
	check "$kernel: an old copy is read, and archived with no data" old_cache
	check "$kernel: so is an old kcore_dir, with --all" old_kcore_dir
	check "$kernel: an old recording's vDSO is found by its build ID" old_vdsos
	check "$kernel: two CPUs' vDSOs in one cache" two_vdsos board
	check "$kernel: two CPUs' vDSOs from archives" archived_vdsos
	check "$kernel: another CPU's vDSO is not used" never_the_other_vdso
done
