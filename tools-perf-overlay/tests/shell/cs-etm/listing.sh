#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: perf report -D lists packets as OpenCSD does

here=$(realpath "$(dirname "$0")")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
: "${sim_tmp:?}"
sim_need_opencsd

# list_with DECODER ARG...
list_with()
(
	set -o pipefail
	printf '[cs-etm]\n\tdecoder = %s\n' "$1" > "$PERF_CONFIG"
	# Versions of the library differ in two slips, and in whether they know of realms.
	perf report -D "${@:2}" 2> log |
		sed '/I_ADDR_CTXT_L_32IS1/s/IS1\./IS0./; s/I_SCR_/I_SRC_/' |
		sed 's/Realm;/NS;/; s/Root;/S;/'
)

listings_agree()
{
	list_with opencsd > opencsd.out && grep -aq 'I_ASYNC' opencsd.out &&
		same opencsd.out list_with native
}

# The comparison is void unless each setting really chooses who lists.
margins_agree()
{
	list_with opencsd -v --stdio-color=always > opencsd.out &&
		grep -q 'OpenCSD lists' log && grep -aq $'\e.*Qnr:.*I_ASYNC' opencsd.out &&
		same opencsd.out list_with native -v --stdio-color=always &&
		! grep 'OpenCSD lists' log
}

# A scenario whose trace is noise, with long runs of zeros and of bytes that continue a field.
noise()
{
	printf 'code prog\nmain: b.ne main\nend\nprocess 100 prog\nrun T\nunseen\n'
	awk -v state="$1" '
	function random(limit) { state = (state * 16807) % 2147483647; return state % limit }
	function run(count, first, choices) {
		while (count--)
			printf " %02x", first + random(choices)
	}
	BEGIN {
		for (line = 0; line < 4000; line++) {
			printf "bytes"
			kind = random(40)
			if (kind < 4) {
				run(9 + random(5), 0, 1)
				run(1, 128, 1 + (kind == 0))
			} else if (kind < 8) {
				run(1, 1, 15)
				run(random(kind == 4 ? 45 : 12), 128, 128)
			} else if (kind < 20) {
				run(1, 128, 64)
			}
			run(1 + random(8), 0, 256)
			print ""
			if (!random(40))
				print "drain"
		}
	}'
}

scenario_each listings_agree "$here"/scenarios/{packets-*,aarch32,damage-barrier}.scn \
	"$here"/scenarios/{itrace-transactions,sink-etr-laps-two-cpus,sink-unknown-ids}.scn

sim_each_random listings_agree <<'END'
instructions=5000 irq=50 unit=etmv4 branch-broadcast cycles=4 speculation=8
instructions=5000 source-address return-stack timestamp-markers q-elements sync-zeros=3
instructions=5000 cpus=0-5 etrs=2 mixed=1 processes=8 slice=100 trace=all system-wide
instructions=5000 cpus=0-1 threads=3 snapshots=6 slice=100 sync-period=64 sink=etr
instructions=5000 damage=300 slice=100 irq=100 pipe
END
sim_each_random margins_agree <<< 'instructions=500 cpus=0-1 threads=2 slice=100'

# TRCIDR0 adds Q elements and the commits in cycle counts, and TRCIDR2 takes the IDs away.
# Until some packet has given a cycle threshold, OpenCSD prints uninitialized memory for it.
while read -ra options; do
	for seed in ${PERF_CS_ETM_SEEDS:-1 2}; do
		noise "$seed" > "$sim_tmp/noise.scn"
		sim_record cs_etm_scenario "$sim_tmp/noise.scn" . cycles=4 "${options[@]}" &&
			listings_agree < /dev/null
		sim_result $? "noise seed=$seed ${options[*]}"
	done
done <<'END'
unit=ete
unit=ete sink=etr TRCIDR0=0x08018ea1
unit=etmv4 sink=trbe TRCIDR0=0x08018ea1 TRCIDR2=0x8
unit=etmv4 TRCIDR1=0x4100f463
END
sim_exit
