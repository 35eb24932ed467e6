#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Trace that stops and starts: a full TRBE, strobing, and pause and resume.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

WINDOW=5000
PERIOD=4
READ=63
GETPPID=173

on_board --cpus 2 <<END
pin 1
record full -e cs_etm//u -m,256K -- maze 20000
record strobed -e cs_etm/autofdo,preset=2/u -- maze 6000
record paused -e cs_etm/aux-action=start-paused/u \
	-e raw_syscalls:sys_exit/aux-action=resume/ --filter 'id == $READ' \
	-e raw_syscalls:sys_enter/aux-action=pause/ --filter 'id == $GETPPID' \
	-- maze 600 600 600 >/dev/null
END

# Trace is lost until the interrupt is polled, and the program may end before that.
full()
{
	local fills runs

	executed "$PROGRAMS/maze" 20000 >full.ran
	decode full -D --no-itrace >full.dump
	fills=$(grep -c 'PERF_RECORD_AUX .*\[.*C' full.dump)
	runs full >full.runs
	runs=$(count_runs full.ran full.runs)
	expect "the number of runs" "$runs" -ge 1
	expect "the instructions" "$(grep -c . full.runs)" -gt $(($(wc -l <full.ran) / 4))
	expect "the instructions" "$(grep -c . full.runs)" -lt "$(wc -l <full.ran)"
	expect "the number of errors" "$(errors full)" = "$fills"
}

strobed()
{
	local ran runs

	executed "$PROGRAMS/maze" 6000 >strobed.ran
	ran=$(wc -l <strobed.ran)
	runs strobed >strobed.runs
	runs=$(count_runs strobed.ran strobed.runs)
	expect "the number of runs" "$runs" -ge $((ran / WINDOW / (PERIOD + 1)))
	near "the instructions" "$(grep -c . strobed.runs)" $((ran / (PERIOD + 1))) 15
	expect "the number of errors" "$(errors strobed)" = 0
}

# A window starts at any depth, so a chain may lack its outer callers.
strobed_chains()
{
	local inner='(walk_bits|walk_divide|walk_choose|walk_deep|walk_tree( walk_tree){0,3})'
	local outer='walk( maze_phase( main( bare_start( _start)?)?)?)?'

	decode strobed --itrace=i100ig -F ip,sym --no-inline |
		awk 'NF { chain = chain " " $2; next } { print substr(chain, 2); chain = "" }' |
		grep ^walk >strobed.chains
	expect "the chains with a caller" "$(grep -c ' ' strobed.chains)" -gt 100
	! grep -Ev "^($inner|($inner )?$outer)$" strobed.chains ||
		fail "maze's source allows no such chain"
}

# Trace runs from each read() to the next getppid(), the only system call in maze_phase().
paused()
{
	local getppid

	getppid=$(aarch64-linux-gnu-objdump --disassemble=maze_phase "$PROGRAMS/maze" |
		awk '$3 == "svc" { print substr($1, 1, length($1) - 1) }')
	executed "$PROGRAMS/maze" 600 600 600 |
		sed -n "/^$(address_of "$PROGRAMS/maze" maze_resumed)$/,/^$getppid$/p" >paused.ran
	decode paused --itrace=i1i -F event,ip | awk '/instructions/ { print $2 }' >paused.ips
	same "the instructions" paused.ran paused.ips
	expect "the number of errors" "$(errors paused)" = 0
}

check "a full TRBE loses trace, with one error each time" full
check "strobing" strobed
check "strobing: no chain has a false caller" strobed_chains
check "aux-action pauses and resumes" paused
