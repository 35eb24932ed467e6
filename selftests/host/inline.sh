#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# --inline reads the debug information that GCC and Clang write for optimized C++, and
# neither it nor callgrind takes any from code that the linker has dropped. The truth is in
# the source below.

"$TOP/scripts/need-packages" clang g++-aarch64-linux-gnu || exit
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
status=0

cat >prog.cc <<'END'
#define INLINE inline __attribute__((always_inline))
#define NOP asm volatile("nop");
#define TIMES_8(code) code code code code code code code code

namespace store {
template <int N> struct table {
	static INLINE void hash() { asm volatile("nop; nop"); }
	static INLINE void find() { NOP hash(); NOP }
};
}

/* This is dropped, but is long enough to reach from address 0 to the code that is kept. */
static INLINE void dropped() { TIMES_8(TIMES_8(TIMES_8(NOP NOP NOP))) }
void unused() { dropped(); }

extern "C" void _start() { NOP store::table<1>::find(); NOP asm volatile("svc 0"); }
END

# The simulator runs the same instructions at the same address.
printf '%s\n' 'record build-ids=none' 'code prog at=0x1000' '_start: nop 6; svc' 'end' \
	'process 100 prog' 'run 7' >prog.scn

# inlines COMPILER...: give the simulator's program the debug information of the real one.
inlines()
{
	local section

	"$@" -O2 -g -ffunction-sections -mbranch-protection=none -c prog.cc &&
		aarch64-linux-gnu-ld --gc-sections -Ttext=0x1000 -o real prog.o &&
		rm -rf trace && mkdir trace && "$PERF" test -w cs_etm_scenario prog.scn trace || return
	for section in $(aarch64-linux-gnu-objdump -h real | grep -o '\.debug_[a-z_]*'); do
		aarch64-linux-gnu-objcopy --dump-section "$section=section" real &&
			aarch64-linux-gnu-objcopy --add-section "$section=section" trace/prog || return
	done
	"$PERF" script -i trace/perf.data --call-summary --inline |
		awk '/\(inlined\)$/ { sub(/\(\)/, ""); print $(NF - 1) }' |
		diff - <(printf '%s\n' 'store::table<1>::'{find,hash}) || return
	"$PERF" data convert -i trace/perf.data --to-callgrind - 2>said |
		awk -v dropped="$(grep -n 'void dropped' prog.cc | cut -d: -f1)" '
			/^0x/ { seen = 1; wrong += $2 == dropped } END { exit wrong || !seen }'
}

for compiler in aarch64-linux-gnu-g++ "clang++ --target=aarch64-linux-gnu"; do
	# shellcheck disable=SC2086
	if inlines $compiler; then echo "ok $compiler"; else echo "not ok $compiler"; status=1; fi
done
exit $status
