#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: timeline

here=$(realpath "$(dirname "$0")")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

if ! command -v python3 > /dev/null; then
	echo "Skip: there is no python3 to parse the JSON"
	exit 2
fi

sim_setup

# Beside perf in a build folder. Once installed, perf finds it by name.
filter=$(dirname "${sim_decoder:?}")/dlfilters/dlfilter-timeline.so
[ -e "$filter" ] || filter=${filter##*/}

# timeline [--durations] [ARG...]: print the slices as a tree. The scenarios call this.
# shellcheck disable=SC2317
timeline()
{
	local options=()

	[ "$1" != --durations ] || { options=("$1") && shift; }
	perf script --call-timeline "$@" | python3 "$here/timeline/show_tree.py" "${options[@]}"
}

# call_trace: print the calls of --call-ret-trace in the same form.
# shellcheck disable=SC2317
call_trace()
{
	perf script --call-ret-trace -F -dso | awk '/ call / {
		column = match($0, /[^ ]+ *$/)
		left = left ? left : column - 4
		for (; column > left; column -= 4)
			printf "| "
		print $NF
	}'
}

# once: drop the lines that have been seen before. A stack that grew would give new ones.
# shellcheck disable=SC2317
once()
{
	awk '!seen[$0]++'
}

# The slices nest, and each call that began has one. So has each part of it after a gap.
# shellcheck disable=SC2317
true_slices()
{
	executed_calls > calls && timeline "$@" > tree 2> warnings || return
	awk '
	NR == FNR { began[$2] += $4 > 0; next }
	{ slices[$NF]++ }
	END {
		for (name in began) {
			if (name != "?" && slices[name] < began[name]) {
				print name " has " slices[name] + 0 " slices, not " began[name]
				failed = 1
			}
		}
		exit failed || NR == FNR
	}' calls tree
}

# The decoder passes whole runs of calls at once, unless --time might cut one.
# shellcheck disable=SC2317
same_either_way()
{
	perf script --call-timeline 2> warnings | tr -d , | sort > at_once &&
		perf script --call-timeline --time 0.000000001, 2> warnings | tr -d , | sort |
		cmp at_once - && grep -q '"dur"' at_once
}

scenario_each scenario_check "$here"/timeline/*.scn
each_way_to_hide_calls true_slices
each_way_to_hide_calls same_either_way
sim_exit
