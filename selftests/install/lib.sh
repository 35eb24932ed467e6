# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# For tests of a perf that has left the checkout.

set -uo pipefail
AWAY=$(mktemp -d)
trap 'rm -rf "$AWAY"' EXIT
cd "$AWAY" || exit

# check NAME COMMAND...: the command stops at its first failure.
check()
{
	local status

	(set -e; "${@:2}")
	status=$?
	[ $status = 0 ] || echo -n "not "
	echo "ok $1"
}

# With none of the caller's environment.
alone()
{
	env -i PATH=/usr/bin:/bin HOME="$AWAY" "$@"
}

by_thread()
{
	awk '{ print $1, $2 }' | sort -s -n -k 1,1
}

# decodes_snapshots PERF: simulated ones, some of them cut, to what executed.
decodes_snapshots()
{
	cd "$(mktemp -d -p "$AWAY")" || return
	alone "$1" test -w cs_etm_generate . snapshot snapshots=4 cpus=0-1 threads=2
	by_thread <executed.instructions >wanted
	alone "$1" script --itrace=i1i -F tid,ip | by_thread >decoded
	[ -s wanted ]
	cmp wanted decoded
}

has_features()
{
	local feature

	alone "$1" version | grep -- -coresight
	for feature in libopencsd libcapstone libpython dwarf libslang libtraceevent zstd; do
		alone "$1" check feature $feature
	done
}

runs_python_scripts()
{
	cd "$(mktemp -d -p "$AWAY")" || return
	alone "$1" test -w cs_etm_generate .
	cat >print.py <<'END'
import os, sys
sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
import Core

def process_event(event):
    print(event["sample"]["tid"], "%x" % event["sample"]["ip"])
END
	alone "$1" script --itrace=i1i -s print.py | by_thread >decoded
	by_thread <executed.instructions | cmp - decoded
}

# They are compiled in, and listed only on a CPU that they describe.
has_event_tables()
{
	case $(uname -m) in
	x86_64)		grep -aq 'inst_retired.any' "$1" ;;
	aarch64)	grep -aq 'l1d_cache_refill' "$1" ;;
	esac
}

has_manual()
{
	alone MANPAGER=cat "$1" help record >manual
	grep -q 'cs_etm\|CoreSight' manual
	# Links come out like this only with perf's own asciidoctor extension.
	grep -qF 'perf-stat(1)' manual
}

passes_its_own_tests()
{
	alone PATH="$(dirname "$(realpath "$1")"):/usr/bin:/bin" "$1" test 'trace scenarios' 2>&1 |
		grep 'scenarios *: Ok'
}

# check_full_perf PERF
check_full_perf()
{
	local test

	"$TOP/scripts/need-packages" man-db
	for test in has_features decodes_snapshots runs_python_scripts has_event_tables has_manual \
		    passes_its_own_tests; do
		check "${test//_/ }" $test "$1"
	done
}
