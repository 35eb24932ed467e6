#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Call chains of programs as users build them, and of Debian's stripped lua. The
# truth is in the frame records that the stack witness reads at every call.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/board/chains.sh
. "$TOP/selftests/board/chains.sh"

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

for way in "${WAYS[@]}"; do
	check "$way" chains_are_real "$way" plain.stacks
done
check "C++ exceptions" chains_are_real throw plain.stacks
check "lua: errors and coroutines" chains_are_real lua plain.stacks
check "signals, with the kernel traced" chains_are_real kernel plain.stacks
check "signals, with the kernel traced and KPTI" chains_are_real kpti kpti.stacks
