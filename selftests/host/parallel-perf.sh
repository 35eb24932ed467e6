#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Upstream's parallel-perf.py splits a recording, and its parts add up to one run.

"$TOP/scripts/need-packages" python3 || exit
PATH=$BUILD:$PATH
export PERF_CS_ETM_DECODER=$PERF
# shellcheck source=tools-perf-overlay/tests/shell/lib/cs_etm_sim.sh
. "$TOP/tools-perf-overlay/tests/shell/lib/cs_etm_sim.sh"

PERF_CS_ETM_SEEDS=${PERF_CS_ETM_SEEDS:-1}
sim_setup
set -o pipefail
# parallel-perf.py takes perf's warning of lost trace for a failure.
sim_options=no-losses

# in_parts LETTERS SPLIT...: each CPU's samples in order, from at least four jobs.
in_parts()
{
	rm -rf parts
	python3 "$BUILD/src/tools/perf/scripts/python/parallel-perf.py" -q -j 2 -o parts "${@:2}" \
		-- "$PERF" script -i perf.data --itrace="$1" "${fields[@]}" || return
	[ "$(find parts -name out.txt -size +0 | wc -l)" -ge 4 ] &&
		find parts -name out.txt | sort -V | xargs cat | sort -s -k2,2
}

adds_up()
{
	# Not the period or a stack, which at the start of a part lack what went before it.
	local fields=(--ns -F "tid,cpu,time,event,flags,ip,sym,addr")

	perf script --itrace="$1" "${fields[@]}" | sort -s -k2,2 >whole &&
		same whole in_parts "$@"
}

for letters in b i1i i1us; do
	sim_each_random adds_up $letters --nr 7 <<-'END'
	cpus=0-3 processes=2 threads=2 slice=300 irq=300 records=8 sync-period=128
	cpus=0-1 processes=2 threads=2 slice=400 irq=300 sync-period=128 late-timestamps
	cpus=0-1 threads=2 slice=300 per-thread timestamps=on etrs=1 sync-period=128
	END
	sim_each_random adds_up $letters --per-cpu --nr 3 <<-'END'
	cpus=0-3 processes=2 threads=2 slice=300 etrs=2 system-wide sync-period=128
	END
done
sim_exit
