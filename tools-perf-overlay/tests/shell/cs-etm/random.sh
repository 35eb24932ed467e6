#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: random programs decode to what executed

# shellcheck source=../lib/cs_etm_sim.sh
. "$(dirname "$0")/../lib/cs_etm_sim.sh"

sim_setup

sim_options=no-rough sim_each_random same_instructions <<'END'
sink=trbe
sink=etr
unit=etmv4 irq=50
unit=etmv4 header=1 return-stack
per-thread irq=200
timestamps=off sync-period=64
timestamp-period=100ns cycles=4
cycles=256 irq=100
return-stack irq=100 sync-period=100
branch-broadcast
source-address
source-address return-stack irq=100
processes=3 threads=2 slice=200
processes=3 system-wide slice=200
cpus=0,2,5 processes=4 slice=200 irq=100
cpus=0-3 etrs=4 processes=4 slice=200
cpus=0-3 etrs=2 mixed=1 processes=4 slice=200
trace=all irq=100
trace=all vhe unit=etmv4 irq=100
trace=all system-wide processes=3 slice=200
aux-offset=5G file-offset=5G records=20
END

# Each knob that leaves the maps, the clock and the sinks alone.
sim_options="no-rough instructions=10000 irq=200 slice=200" \
sim_each_random same_instructions <<'END'
longjmps throws ucontexts signals restarted-syscalls emulation return-stack events=100
longjmps throws ucontexts signals restarted-syscalls emulation trace=all kpti events=100
idle waits forks syncs-while-off restarts fast-switch processes=2
strobe count-gaps cycles=4 return-stack
aux-action sink=etr
END
sim_exit
