# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Compares call chains with the frame records that the stack witness reads at every call.

# Only what is traced runs on CPU 1.
# shellcheck disable=SC2034
WATCH='pin 0; taskset -c 1 watch-stacks'

gcc -O2 -Wall -Werror -shared -fPIC -I"$BUILD/linux/tools/perf/include" -o call-chains.so \
	"$TOP/selftests/board/call-chains.c" || exit

# list_calls NAME WITNESS_LOG: thread by thread, NAME.chains gets the calls that perf finds,
# and NAME.real those that the witness saw.
list_calls()
{
	decode "$1" --itrace=i1ig256 --dlfilter ./call-chains.so | sort -s -n -k 1,1 >"$1.chains"
	awk 'NR == FNR { traced[$1]; next } $1 in traced' "$1.chains" "$2" |
		sort -s -n -k 1,1 >"$1.real"
}

# compare_chains NAME MAY_BE_CUT
compare_chains()
{
	expect "the calls to judge" "$(grep -vc '\*' "$1.chains")" -gt 50
	paste -d '|' "$1.real" "$1.chains" | awk -F '|' -v may_be_cut="$2" '
		{ real = $1; stem = $2; cut = sub(/ \*$/, "", stem) || may_be_cut }
		$2 == real || (cut && index(real " ", stem " ") == 1) { next }
		!wrong++ { print "# call " NR " had the stack " real "\n# but the chain is " $2 }
		END { if (wrong) print "# " wrong " of " NR " are wrong"; exit wrong > 0 }'
}

# chains_are_real NAME WITNESS_LOG: each thread made the calls that the witness saw, with
# those very stacks.
chains_are_real()
{
	list_calls "$@"
	compare_chains "$1" 0
}

# chains_are_true NAME WITNESS_LOG: the same, but outer callers may be missing.
chains_are_true()
{
	list_calls "$@"
	compare_chains "$1" 1
}
