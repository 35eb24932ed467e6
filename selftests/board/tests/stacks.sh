#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Call chains of programs as users build them, and of Debian's stripped lua. The
# truth is in the frame records that the stack witness reads at every call.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

WAYS=(longjmp signals timer restart siglongjmp ucontext threads)

cat >errors.lua <<'END'
local function parse(text)
	return tonumber(text) or error("not a number: " .. text)
end
local numbers = coroutine.wrap(function()
	for word in ("1 x 2 y 3"):gmatch("%S+") do
		coroutine.yield(select(2, pcall(parse, word)))
	end
end)
for value in numbers do
	pcall(table.sort, {3, value, 1})
	os.time()
end
END

# Only what is traced runs on CPU 1.
WATCH='pin 0; taskset -c 1 watch-stacks'
on_board --stacks plain.stacks <<END
$WATCH
for way in ${WAYS[*]}; do
	record \$way -e cs_etm//u -m,32M -- taskset -c 1 leaper \$way
done
record throw -e cs_etm//u -m,32M -- taskset -c 1 thrower
record lua -e cs_etm//u -m,32M -- taskset -c 1 lua5.4 errors.lua
record kernel -e cs_etm// -m,32M --kcore -- taskset -c 1 leaper signals
END
on_board --kpti --stacks kpti.stacks <<END
$WATCH
record kpti -e cs_etm// --kcore -- taskset -c 1 leaper signals
END

gcc -O2 -Wall -Werror -shared -fPIC -I"$BUILD/linux/tools/perf/include" -o call-chains.so \
	"$TOP/selftests/board/call-chains.c" || exit

# chains_are_real NAME [WITNESS_LOG]: each thread made the calls that the witness
# saw, with those very stacks.
chains_are_real()
{
	decode "$1" --itrace=i1ig256 --dlfilter ./call-chains.so | sort -s -n -k 1,1 >"$1.chains"
	awk 'NR == FNR { traced[$1]; next } $1 in traced' "$1.chains" "${2:-plain.stacks}" |
		sort -s -n -k 1,1 >"$1.real"
	expect "the calls to judge" "$(grep -vc '\*' "$1.chains")" -gt 50
	paste -d '|' "$1.real" "$1.chains" | awk -F '|' '
		{ real = $1; stem = substr($2, 1, length($2) - 1) }
		$2 == real || ($2 ~ /\*$/ && index(real " ", stem) == 1) { next }
		!wrong++ { print "# call " NR " had the stack " real "\n# but the chain is " $2 }
		END { if (wrong) print "# " wrong " of " NR " are wrong"; exit wrong > 0 }'
}

for way in "${WAYS[@]}"; do
	check "$way" chains_are_real "$way"
done
check "C++ exceptions" chains_are_real throw
check "lua: errors and coroutines" chains_are_real lua
check "signals, with the kernel traced" chains_are_real kernel
check "signals, with the kernel traced and KPTI" chains_are_real kpti kpti.stacks
