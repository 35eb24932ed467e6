#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The runner counts every way that a test can end.

# shellcheck source=selftests/lib/fake-project.sh
. "$(dirname "$0")/../lib/fake-project.sh"

# counts SCRIPT_TEXT LAST_LINE
counts()
{
	local status=0

	printf '#!/bin/sh\n%s\n' "$1" >t.sh
	chmod +x t.sh
	selftests/run t.sh >out || status=$?
	cat out
	[ "$(tail -n 1 out)" = "$2" ]
	[[ $2 == *" 0 failed"* && $status = 0 || $2 != *" 0 failed"* && $status = 1 ]]
}

test_exit_statuses()
{
	counts 'exit 0' "1 passed, 0 failed"
	counts 'exit 1' "0 passed, 1 failed"
	counts 'kill -SEGV $$' "0 passed, 1 failed"
	counts 'echo no hardware; exit 2' "0 passed, 0 failed, 1 skipped"
	grep -q '^skip .*no hardware' out
}

test_cases()
{
	counts 'echo ok a; echo not ok b; echo skip c: why' "1 passed, 1 failed, 1 skipped"
	counts 'echo ok a; exit 1' "1 passed, 1 failed"
	counts 'echo ok a; exit 2' "1 passed, 1 failed"
}

test_a_hang_fails()
{
	TEST_TIMEOUT=0.2 counts 'sleep 60' "0 passed, 1 failed"
}

test_finding_no_tests_fails()
{
	fails_with 'no tests found' selftests/run board
	PERF=/bin/true fails_with 'no tests found' selftests/run perf
	make
	fails_with 'perf-asan is not built' selftests/run asan
}

test_the_subtests_of_perf_test()
{
	mkdir -p out/source/tests/shell
	cp "$BUILD/perf" out/perf
	for case in 'passes:exit 0' 'fails:exit 1' 'skips:echo no sink; exit 2' \
		    'counts:echo ok a; echo not ok b; exit 1' 'dies:echo ok a; exit 1'; do
		printf '#!/bin/sh\n# cs-etm fake %s\n%s\n' "${case%%:*}" "${case#*:}" \
			>"out/source/tests/shell/${case%%:*}.sh"
	done
	chmod +x out/source/tests/shell/*
	# Hide the real suites, which have their own turn.
	sed -i "s/^ALL_SUITES=.*/ALL_SUITES='cs-etm fake '/" selftests/lib/perf-test.sh
	PERF=$PWD/out/perf fails_with 'skips: no sink.*3 passed, 3 failed, 1 skipped' selftests/run perf
}

run_cases
