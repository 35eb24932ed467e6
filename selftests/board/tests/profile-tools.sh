#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The profiles of docs/recipes.md, judged by the tools that read them and by qemu-user.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/board/code.sh
. "$TOP/selftests/board/code.sh"

# LLVM 14, Debian 12's default, has an llvm-profgen for x86 only.
"$TOP/scripts/need-packages" clang-19 lld-19 llvm-19 bolt-19 autofdo lcov valgrind \
	libdevel-nytprof-perl || exit

# Given perf.data, LLVM's tools run the perf that is on PATH.
mkdir bin
ln -s "$PERF" bin/perf
# perf2bolt knows itself only by its plain name.
PATH=$WORK/bin:/usr/lib/llvm-19/bin:$PATH

SOURCES=$TOP/selftests/board/programs
FLAGS=(-g "-Wl,--build-id,--emit-relocs" -idirafter "$BUILD/linux/include/linux")
FUNCTIONS=(walk_bits walk_choose walk_deep walk_divide walk_tree)
ROUNDS=2000

# compile OPTION...: maze, in the DWARF that Debian's create_gcov reads.
compile()
{
	clang --target=aarch64-linux-gnu -O2 "${FLAGS[@]}" -gdwarf-4 -fdebug-info-for-profiling \
		-ffreestanding -nostdlib "$@" "$SOURCES/maze.c"
}

compile -static -fuse-ld=lld -o maze &&
	compile -fPIE -pie -fuse-ld=lld -o maze-lld &&
	compile -fPIE -pie -fuse-ld=bfd -o maze-bfd &&
	aarch64-linux-gnu-gcc "${FLAGS[@]}" -fPIC -shared -o libcover.so "$SOURCES/cover.c" &&
	aarch64-linux-gnu-gcc -o cover -L. -lcover -Wl,-rpath,"$WORK" &&
	aarch64-linux-gnu-gcc "${FLAGS[@]}" -o joiner "$SOURCES/joiner.c" &&
	llvm-bolt joiner -o joiner-again --enable-bat >again.log 2>&1 || exit

on_board --cpus 1 <<-END
	for name in maze maze-lld maze-bfd joiner joiner-again; do
		record \$name -e cs_etm//u -- ./\$name $ROUNDS
	done
	record strobed -e cs_etm/autofdo,preset=2/u -- ./maze $((4 * ROUNDS))
	perf top --stdio -e cs_etm//u >top.out 2>&1 </dev/null || echo refused >>top.out
	record cover -e cs_etm//u -- ./cover
	record kernel -e cs_etm// --kcore -m,16M -- ./maze $ROUNDS
END
executed ./maze $ROUNDS >maze.ran

for name in "${FUNCTIONS[@]}"; do
	echo "$name $(grep -cx "$(address_of maze "$name")" maze.ran)"
done >calls.ran

# convert RECORDING OPTION...: the board's own files are under $ROOT, and ours where they are.
convert()
{
	perf data convert -f -i "$1.data" "${@:2}"
}

for file in "$ROOT"/usr/lib/aarch64-linux-gnu/{ld-linux-aarch64.so.1,libc.so.6}; do
	perf buildid-cache --add "$file"
done

# The "FUNCTION CALLS" lines on the standard input, summed for each of $FUNCTIONS.
sum_calls()
{
	awk -v names="${FUNCTIONS[*]}" '{ calls[$1] += $2 }
		END { for (i = 1; i <= split(names, name); i++) print name[i], calls[name[i]] + 0 }'
}

# same_calls FILE [TIMES]
same_calls()
{
	awk -v times="${2:-1}" '{ print $1, times * $2 }' calls.ran | diff - "$1"
}

llvm_calls()
{
	awk -F : '/^[a-z_]/ { print $1, $3 }' "$1" | sum_calls
}

# A branch to offset 0 of a function, whose name may have a suffix.
bolt_calls()
{
	awk '$6 == 0 { sub(/\/.*/, "", $5); print $5, $8 }' "$1" | sum_calls
}

# make_prof RECORDING BINARY
make_prof()
{
	convert "$1" --to-llvm "$1.llvm" --dso "$2"
	llvm-profgen --binary="$2" --unsymbolized-profile="$1.llvm" --format=text --output="$1.prof"
}

# make_fdata RECORDING BINARY
make_fdata()
{
	convert "$1" --to-bolt "$1.pa" --dso "$2"
	perf2bolt --pa -p "$1.pa" -o "$1.fdata" "$2" >"$1.bolt-log" 2>&1
	grep -q 'traces mismatching disassembled function contents: 0 ' "$1.bolt-log"
}

# exact_edges RECORDING: every step to other than the next instruction is a branch.
exact_edges()
{
	local address previous=

	while read -r address; do
		[ -z "$previous" ] || ((0x$address == 0x$previous + 4)) || echo "$previous $address"
		previous=$address
	done <maze.ran | sort | uniq -c | awk '{ print $2, $3, $1 }' >edges.ran
	convert "$1" --to-bolt - --dso maze | awk '$1 == "B" { print $2, $3, $4 }' | sort >edges
	# A branch to the next instruction cannot be told from none.
	while read -r previous address count; do
		((0x$address == 0x$previous + 4)) || echo "$previous $address $count"
	done <edges >edges.far
	same "the branches" edges.ran edges.far
}

llvm_profile()
{
	make_prof "$1" "$1"
	same_calls <(llvm_calls "$1.prof")
}

llvm_rebuild()
{
	compile -static -fuse-ld=lld -fprofile-sample-use=maze.prof -o maze.autofdo
	qemu-aarch64 ./maze.autofdo $ROUNDS
	compile -fprofile-sample-use=maze.prof -S -emit-llvm -w -o maze.ll
	expect "the functions that clang has counts for" \
		"$(grep -c 'function_entry_count", i64 [1-9][0-9][0-9]' maze.ll)" -ge 3
	! cmp -s maze maze.autofdo || fail "the profile changed nothing"
}

# make_contexts BINARY OPTION...
make_contexts()
{
	convert "$1" --to-llvm-context "$1.script" --dso "$1"
	llvm-profgen --binary="$1" --perfscript="$1.script" "${@:2}"
}

llvm_context_counts()
{
	local base

	make_contexts maze --skip-symbolization --use-offset=0 --output=maze.unwound
	sort maze.ran | uniq -c | awk '{ print $2, $1 }' >counts.ran
	sed -n 's/^ *\([0-9a-fA-F]*\)-\([0-9a-fA-F]*\):/\1 \2 /p' maze.unwound |
		while read -r first last count; do
			for ((base = 0x$first; base <= 0x$last; base += 4)); do
				printf '%x %d\n' $base "$count"
			done
		done | awk '{ ran[$1] += $2 } END { for (at in ran) print at, ran[at] }' | sort >counts
	same "the instructions" counts.ran counts
	expect "the calls of walk_deep() under main(), maze_phase() and walk()" \
		"$(awk -F '->|:' -v entry="$(address_of maze walk_deep)" '
		   /^\[/ { within = / main:.* maze_phase:.* walk]/ }
		   within && /->/ && $2 == entry { n += $3 } END { print n }' maze.unwound)" = \
		"$(awk '/walk_deep/ { print $2 }' calls.ran)"
}

llvm_contexts()
{
	make_contexts maze --format=text --output=contexts.prof --csspgo-preinliner=0 \
		--gen-cs-nested-profile=0
	sed -n 's/^\[\(.* @ \)\?\([a-z_]*\)\]:[0-9]*:/\2 /p' contexts.prof | sum_calls >contexts.calls
	same_calls contexts.calls

	make_contexts maze --output=csspgo.prof
	compile -static -fuse-ld=lld -fprofile-sample-use=csspgo.prof -o maze.csspgo
	qemu-aarch64 ./maze.csspgo $ROUNDS
	compile -fprofile-sample-use=csspgo.prof -S -emit-llvm -w -o csspgo.ll
	expect "the branches that clang has weights for" "$(grep -c branch_weights csspgo.ll)" -ge 3
	! cmp -s maze maze.csspgo || fail "the profile changed nothing"
}

bolt_profile()
{
	make_fdata "$1" "$1"
	same_calls <(bolt_calls "$1.fdata")
	llvm-bolt "$1" -o "$1.bolt" --data="$1.fdata" --reorder-blocks=ext-tsp >bolt.log 2>&1
	! grep -i 'stale\|invalid' bolt.log || fail "BOLT distrusts the profile"
	qemu-aarch64 -L "$ROOT" "./$1.bolt" $ROUNDS
}

# How often each block was entered from within its function.
bolt_entries()
{
	awk 'NF == 8 && $2 == $5 && $6 != 0 { sub(/\/.*/, "", $5); entries[$5 " " $6] += $8 }
		END { for (block in entries) print block, entries[block] }' "$1" | sort
}

# BOLT maps the profile of a program that it has rewritten back to the original.
bolt_again()
{
	local name

	for name in joiner joiner-again; do
		convert $name --to-bolt $name.pa --dso $name
		perf2bolt --pa -p $name.pa -o $name.fdata $name >$name.bolt-log 2>&1
		bolt_entries $name.fdata | grep '^main ' >$name.entries
	done
	diff joiner.entries joiner-again.entries
}

gcov_profile()
{
	convert "$1" --to-autofdo "$1.txt" --dso "$1"
	create_gcov --binary="$1" --profile="$1.txt" --profiler=text --gcov="$1.gcov" --gcov_version=1
	dump_gcov --gcov_version=1 "$1.gcov" |
		sed -n 's/^\([a-z_]*\) total:[0-9]* head:/\1 /p' | sum_calls >gcov.calls
	same_calls gcov.calls
}

# walk() calls nothing outside its section, so that is its inclusive cost.
callgrind_profile()
{
	convert maze --to-callgrind maze.callgrind
	callgrind_annotate --inclusive=yes --threshold=100 --auto=no maze.callgrind >inclusive
	tr -d , <inclusive >costs
	expect "the total" "$(awk '/PROGRAM TOTALS/ { print $1 }' costs)" = "$(wc -l <maze.ran)"
	expect "the cost of walk()" "$(awk '/walk.h:walk \[/ { print $1 }' costs)" = \
		"$(executed -dfilter "$(walk_range maze)" ./maze $ROUNDS | wc -l)"
	expect "the cost of the recursion in walk_tree()" \
		"$(awk '/walk.h:walk_tree \[/ { print $1 }' costs)" -lt \
		"$(awk '/walk.h:walk_deep \[/ { print $1 }' costs)"
	awk '/^cfn=/ { name = /inlined/ ? "-" : substr($0, 5) } /^calls=/ { print name, substr($1, 7) }' \
		maze.callgrind | sum_calls >callgrind.calls
	same_calls callgrind.calls
	expect "the costs above the total" \
		"$(awk -v all="$(wc -l <maze.ran)" '/\[/ && $1 > all' costs | wc -l)" = 0
}

# An inlined function has the instructions that LLVM says are its own.
callgrind_inlines()
{
	convert maze --to-callgrind maze.callgrind
	sort maze.ran | uniq -c >counts.ran
	awk '{ print "0x" $2 }' counts.ran | llvm-symbolizer -e maze |
		awk -v RS= '{ print $1 (NF > 2 ? " (inlined in " $(NF - 1) ")" : "") }' |
		paste counts.ran - | awk -F '\t' '{ ran[$2] += $1 }
			END { for (name in ran) print name, ran[name] }' | sort >inlines.ran
	awk '/^fn=/ { name = substr($0, 4) } /^0x/ && !call { ran[name] += $3 } { call = /^calls=/ }
	     END { for (name in ran) print name, ran[name] }' maze.callgrind | sort >inlines
	grep -q 'walk_random (inlined in walk_bits)' inlines
	same "the functions" inlines.ran inlines
}

flame_graph()
{
	convert maze --to-folded maze.folded
	perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl maze.folded 2>flame.log | tr -d , >maze.svg
	[ ! -s flame.log ] || fail "flamegraph.pl warns"
	expect "the cost of walk()" \
		"$(sed -n 's/.*<title>walk (\([0-9]*\) samples.*/\1/p' maze.svg |
			awk '{ n += $1 } END { print n }')" = \
		"$(executed -dfilter "$(walk_range maze)" ./maze $ROUNDS | wc -l)"
}

top_refuses()
{
	grep 'cannot decode.*perf record' top.out && grep -qx refused top.out
}

# The counts of a tracefile. The two ways of a branch are in no agreed order.
coverage()
{
	# lcov 2 writes FNA, with an index, in place of FNDA.
	awk -F '[:,]' '/^(FNDA|DA):/ { print $1, $2, $3 } /^FNA:/ { print "FNDA", $3, $4 }
		       /^BRDA:/ { print $1, $2, $5 }' "$1" | sort
}

lcov_profile()
{
	aarch64-linux-gnu-gcc --coverage -o counted "$SOURCES/cover.c"
	rm -f ./*.gcda
	qemu-aarch64 -L "$ROOT" ./counted
	geninfo -q --rc lcov_branch_coverage=1 --gcov-tool aarch64-linux-gnu-gcov -o gcov.info .
	convert cover --to-lcov cover.info --dso libcover.so

	# gcov leaves out a function's braces, which have code.
	coverage gcov.info >gcov.counts
	coverage cover.info >cover.counts
	expect "the lines that never ran" "$(grep -c '^DA .* 0$' gcov.counts)" -ge 4
	grep -n '^[{}]\|^[a-z].*)$' "$SOURCES/cover.c" | sed 's/:.*//; s/.*/^DA & /' >braces
	diff <(grep -vf braces gcov.counts) <(grep -vf braces cover.counts)
	genhtml --branch-coverage -o html cover.info | grep 'functions.*(2 of 3 functions)'
}

# The program makes one system call for each 500 rounds but the last.
kernel_profile()
{
	make_vmlinux "${KERNELS[0]}" kernel.data/kcore_dir/kallsyms \
		"$(id_of kernel '[kernel.kallsyms]')"
	convert kernel --to-bolt kernel.pa --dso vmlinux --vmlinux vmlinux.made
	expect "the calls of getppid" "$(awk -v to="$(address_of vmlinux.made __arm64_sys_getppid)" \
		'$1 == "B" && $3 == to { print $4 }' kernel.pa)" = $((ROUNDS / 500 - 1))
}

# The driver that stops the trace is a module. perf script tells how often it was called.
module_profile()
{
	local module=$BUILD/board/linux-${KERNELS[0]}/module/coresight-etm4x.ko calls at

	calls=$(perf script -f -i kernel.data --itrace=c -F addr,sym,symoff 2>/dev/null |
		grep -c ' etm4_disable+0x0$')
	at=$(address_of "$module" etm4_disable)
	convert kernel --dso "$module" --to-{lcov,llvm,autofdo,bolt,callgrind}=module/ "$@"
	once "FNDA:$calls,etm4_disable" <(grep -h 'etm4_disable$' module/*.lcov)
	once "->$at:$calls" module/*.llvm
	once "->$at:$calls" module/*.autofdo
	once "B 0 $at $calls 0" module/*.bolt
	once fn=etm4_disable <(grep -hx fn=etm4_disable module/*.callgrind)
}

merged()
{
	make_prof kernel maze
	make_fdata kernel maze
	llvm-profdata merge --sample --text -o fleet.prof maze.prof kernel.prof
	merge-fdata maze.fdata kernel.fdata >fleet.fdata
	same_calls <(llvm_calls fleet.prof) 2
	same_calls <(bolt_calls fleet.fdata) 2
}

# A strobed recording has about a fifth of each function's calls, and adds them to a full one's.
merged_strobed()
{
	local kind

	make_prof strobed maze
	make_fdata strobed maze
	llvm-profdata merge --sample --text -o both.prof maze.prof strobed.prof
	merge-fdata maze.fdata strobed.fdata >both.fdata
	for kind in llvm.prof bolt.fdata; do
		"${kind%.*}_calls" "strobed.${kind#*.}" >strobed.calls
		in_proportion strobed.calls 25
		cat calls.ran strobed.calls | sum_calls | diff - <("${kind%.*}_calls" "both.${kind#*.}")
	done
}

# Samples with branch stacks still work, and give each function about its share of the calls.
from_samples()
{
	local name

	perf inject -f -i maze.data -o injected.data --itrace=i200il64 --strip
	llvm-profgen --binary=maze --perfdata=injected.data --format=text --output=sampled.prof
	perf2bolt -p maze.data -o sampled.fdata --itrace=i200il64 maze >sampled.log 2>&1
	grep -q 'traces mismatching disassembled function contents: 0 ' sampled.log
	llvm_calls sampled.prof >sampled.llvm
	bolt_calls sampled.fdata >sampled.bolt
	for name in sampled.llvm sampled.bolt; do
		in_proportion $name 10
	done
}

# in_proportion FILE PERCENT
in_proportion()
{
	local name really counted

	while read -r name really counted; do
		near "$name's calls, scaled," "$counted" "$really" "$2"
	done < <(join calls.ran "$1" | awk '{ line[NR] = $1 " " $2; n[NR] = $3; ran += $2; all += $3 }
		END { for (i = 1; i <= NR; i++) print line[i], n[i] * ran / (all ? all : 1) }')
}

check "each branch was taken as often as under qemu-user" exact_edges maze
check "likewise with the kernel traced" exact_edges kernel
for name in maze maze-lld maze-bfd; do
	check "llvm-profgen has the exact calls of $name" llvm_profile $name
	check "BOLT has the exact calls of $name, and the result runs" bolt_profile $name
	check "create_gcov has the exact calls of $name" gcov_profile $name
done
check "BOLT's second round has the edges of the first" bolt_again
check "clang rebuilds with the profile" llvm_rebuild
check "llvm-profgen counts each instruction once, under its callers" llvm_context_counts
check "its contexts add up to the exact calls, and clang rebuilds with them" llvm_contexts
check "callgrind_annotate has the exact costs" callgrind_profile
check "callgrind has the inlined functions" callgrind_inlines
check "flamegraph.pl has the exact costs" flame_graph
check "perf top says what to use" top_refuses
check "a library's coverage is gcov's" lcov_profile
check "the kernel's profile has its link addresses" kernel_profile
check "a module has a profile in every format" module_profile
check "likewise when the symbols are not from kallsyms" module_profile --vmlinux vmlinux.made
check "profiles merge" merged
check "so do strobed ones" merged_strobed
check "llvm-profgen and perf2bolt still read samples" from_samples
