#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: the native decoder and OpenCSD give the same samples

here=$(dirname "$0")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
sim_need_opencsd

# Everything that a sample can hold, and whether perf accepts the recording at all.
decode_with()
{
	local period=1

	# A scenario that keeps no log is too long to list.
	[ -e executed.instructions ] || period=1000
	printf '[cs-etm]\n\tdecoder = %s\n' "$1" > "$PERF_CONFIG"
	perf script --itrace=i${period}ibexIl4 --ns -F +flags,+addr,+brstack,+ipc,-dso 2> /dev/null
	echo "status $?"
	perf script --itrace=i$((5 * period))ig 2> /dev/null
	echo "status $?"
}

# In some scenarios nothing runs, nothing can be decoded, or the recording is refused.
may_have_no_samples()
{
	[ ! -s executed.instructions ] || [[ $1 == */empty-*.scn ]] ||
		grep -Eq '^(fails$|check refused )' "$1"
}

decoders_agree()
{
	decode_with opencsd > opencsd.out
	if ! grep -qv '^status' opencsd.out && ! may_have_no_samples "$1"; then
		echo "OpenCSD gave nothing to compare with"
		return 1
	fi
	same opencsd.out decode_with auto
}

# The comparison is void unless each setting really chooses its decoder.
each_decoder_runs()
{
	local decoder

	for decoder in native opencsd; do
		printf '[cs-etm]\n\tdecoder = %s\n' $decoder > "$PERF_CONFIG"
		same_instructions -v 2> log && grep -qi "using[^:]*$decoder" log || return
	done
	decode_with opencsd > opencsd.out
	! grep '^status [^0]' opencsd.out && same opencsd.out decode_with native
}

scenario_each decoders_agree "$here"/scenarios/*.scn

sim_each_random each_decoder_runs <<'END'
instructions=5000 irq=50 return-stack sync-period=100
instructions=5000 irq=50 unit=etmv4 branch-broadcast
instructions=5000 source-address cycles=4 timestamp-period=200ns
instructions=5000 source-address return-stack late-timestamps irq=100
instructions=5000 cpus=0-5 etrs=2 mixed=1 processes=8 slice=100 system-wide
instructions=5000 cpus=0-3 per-thread processes=2 threads=2 slice=100
instructions=5000 cpus=0-1 processes=3 trace=all system-wide slice=200 irq=100 cycles=16
instructions=5000 cpus=0-1 threads=3 snapshots=6 slice=100 sync-period=64
instructions=5000 damage=300 slice=100 irq=100 return-stack
END
sim_exit
