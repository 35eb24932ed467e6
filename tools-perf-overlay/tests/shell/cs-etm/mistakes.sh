#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: mistakes in a scenario are reported

# shellcheck source=../lib/cs_etm_scenario.sh
. "$(dirname "$0")/../lib/cs_etm_scenario.sh"

sim_setup
scn=$(mktemp "$HOME.XXXXXX.scn")

# try CODE ACTION CHECK: they go on lines 2, 5 and 6 onwards.
try()
{
	printf 'code prog\n%s\nend\nprocess 1 prog\n%s\n%b\n' "$@" > "$scn"
	sim_record cs_etm_scenario "$scn" . && scenario_check "$scn"
}

# The first case shows that the others fail only for the mistake that they hold.
try 'main: b.ne main; svc' 'run TN 1' 'check same_instructions'
sim_result $? "no mistake"

while IFS='|' read -r message code action check; do
	! output=$(try "${code:-main: b.ne main; svc}" "${action:-run TN 1}" "$check" 2>&1) &&
		[[ $output == "$scn:$message"* ]]
	status=$?
	[ $status -eq 0 ] || echo "$output"
	sim_result $status "line $message"
done <<'END'
2: no instruction 'mov'|mov x0, x1
2: no label 'nowhere'|b nowhere
2: label 'a:' is empty or already defined|a: nop; a: nop
2: 'xx' is not one of|a: b.xx a
2: 'r0' is not a register|br r0
2: the branch cannot reach|a: nop 300; cbgt x0, a
2: 'a' is not .t32 code|a: nop; .t32; b a
5: unknown command 'walk'||walk
5: the branch on line 2 needs T or N||run 1
5: thread 1 runs off the end||run N 2
5: thread 1 returns, but made no call|ret|run 1
5: CPU 1 is not in cpus=||on cpu1 1
5: there is no thread 2||on cpu0 2
5: '10' is not a time||wait 10
5: '123' is not pairs of hex digits||bytes 123
5: thread 1 is not returning from a system call||restart
5: thread 1 changes stacks, but made no call|main: br x1|swap-stack main
5: only a program's instruction that does not branch||emulate
5: only a shared sink that holds some trace can lap||lap
5: trace must have started, and be off||sync-while-off
5: unexpected 'now'||irq now
5: 'record' must come before||record pipe
6: wrong output|||check echo a\n> b
6: the command failed|||check false
6: the command should have failed|||check true\nfails
6: the command failed|||check echo 1 0 >> executed.instructions; same_instructions
7: 1 lines of stdout match 'a', not 2|||check echo a\nprints 2x a
7: 0 lines of stderr match 'a'|||check echo a\nsays a
7: 1 lines of stderr|||check echo a >&2\nquiet
7: unknown expectation 'shows'|||check true\nshows a
6: the scenario checks nothing
END
sim_exit
