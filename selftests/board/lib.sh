# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The host's side of a board test. It runs in build/board/test/NAME, which keeps
# its recordings until the next run.

set -uo pipefail
export LC_ALL=C

TOP=${TOP:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)}
BUILD=${BUILD:-$TOP/build}
PERF=${PERF:-$BUILD/perf}
export PERF_STOCK=${PERF_STOCK:-$BUILD/perf-stock}
ROOT=$BUILD/board/root
PROGRAMS=$ROOT/usr/local/bin
read -ra KERNELS < <(sed -n 's/^\(LINUX\|STABLE\)_VERSION := //p' "$TOP/Kbuild.mk" | xargs)
WORK=$BUILD/board/test/$(basename "$0" .sh)

# REPLAY=1 judges the last run's recordings again, which is quicker when mending a decoder.
if [ -n "${REPLAY:-}" ]; then
	rm -rf "${WORK:?}"/{bin,buildid,missing,wrong}
else
	rm -rf "$WORK"
fi
mkdir -p "$WORK"
cd "$WORK" || exit
cp "$TOP/selftests/board/guest.sh" .
# No configuration or build ID cache of the user's.
export PERF_CONFIG=$WORK/perfconfig PERF_BUILDID_DIR=$WORK/buildid
printf '[buildid]\ndir = %s\n' "$PERF_BUILDID_DIR" >"$PERF_CONFIG"

failures=0
trap 'exit $(($? || failures))' EXIT

# check NAME COMMAND...: one test case. The command stops at its first failure.
check()
{
	local status

	(set -e; "${@:2}")
	status=$?
	if [ $status = 0 ]; then
		echo "ok $1"
	else
		echo "not ok $1"
		failures=1
	fi
}

fail()
{
	echo "# $*" >&2
	return 1
}

# expect WHAT VALUE OPERATOR LIMIT, with test's operators
expect()
{
	test "$2" "$3" "$4" || fail "$1 is $2, which is not $3 $4"
}

# near WHAT VALUE EXPECTED PERCENT
near()
{
	awk -v a="$2" -v b="$3" -v p="$4" 'BEGIN { exit !(b && (a / b - 1) ^ 2 <= (p / 100) ^ 2) }' ||
		fail "$1 is $2, which is not within $4% of $3"
}

# on_board [OPTION...] <SCRIPT: the script has guest.sh's functions, and must succeed.
on_board()
{
	local status=0

	[ -z "${REPLAY:-}" ] || return 0
	"$TOP/scripts/board" --console console "$@" ". ./guest.sh; $(cat)" || status=$?
	[ $status = 0 ] && ! grep 'WARNING:\|BUG:' console && return
	echo "not ok recording on the board (status $status)"
	exit 1
}

# decode NAME SCRIPT_OPTION...
decode()
{
	"$PERF" script -f -i "$1.data" --symfs "$ROOT" "${@:2}"
}

# instructions NAME [SCRIPT_OPTION...]: each decoded instruction's address.
instructions()
{
	decode "$1" --itrace=i1i -F ip "${@:2}" | tr -d ' '
}

# executed [QEMU_OPTION...] PROGRAM ARG...: the same list, from qemu-user, which
# shares nothing with the board's plugin or with a decoder.
executed()
{
	local step=-singlestep

	! qemu-aarch64 -h | grep -e -one-insn-per-tb >/dev/null || step=-one-insn-per-tb
	qemu-aarch64 $step -d exec,nochain -D /dev/fd/3 -L "$ROOT" "$@" 3>&1 >/dev/null </dev/null |
		awk -F / '{ sub(/^0*/, "", $2); print $2 }'
}

# same WHAT EXPECTED_FILE ACTUAL_FILE
same()
{
	[ -s "$2" ] || fail "$2 is empty" || return
	cmp "$2" "$3" >&2 || fail "$1: expected $(wc -l <"$2") lines, got $(wc -l <"$3")"
}

# decodes_as EXPECTED_FILE NAME [SCRIPT_OPTION...]
decodes_as()
{
	instructions "${@:2}" >"$2.ips"
	same "the instructions of $2" "$1" "$2.ips"
}

# address_of PROGRAM SYMBOL
address_of()
{
	readelf -sW "$1" | awk -v name="$2" '$8 == name && !found++ { sub(/^0*/, "", $2); print $2 }'
}

# walk_range PROGRAM: the section of programs/walk.h, as qemu-user's -dfilter.
walk_range()
{
	readelf -SW "$1" | sed -n 's/.* walk_text  *PROGBITS  *\(\w*\) \w* \(\w*\) .*/0x\1+0x\2/p'
}

# windows NAME: the size and offset of each AUXTRACE record.
windows()
{
	local size offset

	"$PERF" script -f -i "$1.data" -D --no-itrace 2>/dev/null |
		sed -n 's/.*PERF_RECORD_AUXTRACE size: \(\w*\) *offset: \(\w*\).*/\1 \2/p' |
		while read -r size offset; do
			echo $((size)) $((offset))
		done
}

# witnessed LOG NAME [SCRIPT_OPTION...]: the trace has just what the witness logged,
# from one of maze's hints to the other.
witnessed()
{
	instructions "${@:2}" | awk -v first="$(head -n 1 "$1")" -v n="$(wc -l <"$1")" \
		'$1 == first { on = 1 } on && n-- > 0' >"$2.ips"
	expect "the kernel's instructions" "$(grep -c ^ffff "$1")" -gt 10000
	same "kernel trace" "$1" "$2.ips"
}

# count_runs RAN DECODED: fail unless each unbroken run of DECODED is in RAN, in order.
count_runs()
{
	awk -f "$TOP/selftests/board/runs-in-order.awk" "$@"
}

# runs NAME [SCRIPT_OPTION...]: the instructions, with an empty line at each gap.
runs()
{
	decode "$1" --itrace=i1ib -F event,flags,ip "${@:2}" |
		awk '/instructions/ { print $NF } /tr strt/ { print "" }'
}

# errors NAME [SCRIPT_OPTION...]: how many errors the decoder reports.
errors()
{
	decode "$1" --itrace=e "${@:2}" >"$1.error-events"
	grep -c 'trace error' "$1.error-events" || true
}

# once TEXT FILE
once()
{
	expect "the number of lines with '$1'" "$(grep -cF -e "$1" "$2")" = 1
}

stock()
{
	PERF=$TOP/selftests/lib/stock-perf "$@"
}
