#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Intel BTS and Intel PT pick the same snapshots with the series as without it.
# Both versions are compiled here from their own trees. SEED picks the recordings.
set -eu

here=$(dirname "$(readlink -f "$0")")/snapshot-equivalence
build=${BUILD:-$here/../../../build}
cc=${CC:-gcc}

case $("$cc" -dumpmachine) in
x86_64-*) ;;
*)
	echo "the Intel recorders only compile for x86"
	exit 2
	;;
esac

tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

# compile TREE SOURCE OBJECT [FLAG...]
compile() {
	local tools=$1/tools

	"$cc" -std=gnu11 -g -fsanitize=address -fno-strict-aliasing -ffunction-sections \
		-fdata-sections -D_GNU_SOURCE -I"$tools/perf/util/include" \
		-I"$tools/perf/arch/x86/include" -I"$tools/include" \
		-I"$tools/arch/x86/include/uapi" -I"$tools/include/uapi" \
		-I"$tools/arch/x86/include" -I"$tools/perf/util" -I"$tools/perf" \
		-I"$tools/lib" -I"$tools/lib/perf/include" "${@:4}" -c "$2" -o "$3"
}

# One object per tree, with nothing global but NAME_ops, so that both can be linked.
# compile_tree NAME TREE [SOURCE...]
compile_tree() {
	local name=$1 tree=$2 source

	mkdir "$tmp/$name"
	for source in arch/x86/util/intel-{bts,pt}.c util/auxtrace.c ../lib/zalloc.c "${@:3}"; do
		compile "$tree" "$tree/tools/perf/$source" "$tmp/$name/${source##*/}.o"
	done
	compile "$tree" "$here/tracer.c" "$tmp/$name/tracer.o" -DTRACER_OPS="${name}_ops"
	ld -r -o "$tmp/$name.o" "$tmp/$name"/*.o
	objcopy --keep-global-symbol="${name}_ops" "$tmp/$name.o"
}

compile_tree base "$build/linux"
compile_tree patched "$build/src" util/auxtrace-snapshot.c ../lib/{ctype,vsprintf}.c
compile "$build/linux" "$here/main.c" "$tmp/main.o" -Wall -Werror

# The recorders' other callbacks need the rest of perf, but are never called.
"$cc" -fsanitize=address -no-pie -Wl,--wrap=realloc,--unresolved-symbols=ignore-in-object-files \
	-Wl,--gc-sections,-z,lazy -o "$tmp/compare" "$tmp"/{main,base,patched}.o
"$tmp/compare" "${SEED:-1}"
