#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: perf script prints the same whether or not it reuses lines

here=$(realpath "$(dirname "$0")")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
: "${sim_tmp:?}"

# With -v, every line is made afresh from a whole sample.
same_lines()
{
	perf script -v "$@" > afresh 2> /dev/null && same afresh perf script "$@" 2> log && return
	echo "perf script $*"
	return 1
}

usual_fields()
{
	same_lines --itrace=i1ibe -F +flags --ns && same_lines --itrace=be -F +flags,+callindent &&
		same_lines --itrace=i1i -F +insn,+dsoff
}

other_fields()
{
	local options

	while read -ra options; do
		same_lines "${options[@]}" < /dev/null || return
	done <<-'END'
	--ns
	--call-trace
	--call-ret-trace --show-task-events --show-mmap-events --show-switch-events
	--itrace=be -F +flags --show-switch-events
	--itrace=b -F ip,addr,flags
	--itrace=b -F comm,pid,tid,cpu,misc,time,event,period,ip,sym,dso,dsoff,addr -L
	--itrace=b -F +ipc,+insnlen --reltime --ns
	--itrace=bs100 -F +callindent
	--itrace=i7ibg -F +addr
	--itrace=i30ns -F tid,period,ip,sym,symoff,srcline
	--itrace=b --dsos lib
	--itrace=b --comms prog0 -C 0
	--itrace=b --time 10%-90%
	END
}

sim_each_random usual_fields <<'END'
instructions=20000 cpus=0-3 processes=3 threads=2 slice=200 events=100 irq=200
instructions=10000 cpus=0-1 processes=2 trace=all system-wide slice=200 irq=100 pipe
instructions=10000 processes=2 per-thread sink=etr damage=1000
END
PERF_CS_ETM_SEEDS=${PERF_CS_ETM_SEEDS:-1} sim_each_random other_fields <<'END'
instructions=10000 cpus=0-1 processes=3 threads=2 slice=200 events=100 cycles=4 timestamps=on
END

scenario_each usual_fields "$here"/line_cache/*.scn \
	"$here"/scenarios/maps-{exec,reused-address,module,text-poke}.scn

# Twice through more text than is kept.
name=$(printf '%01000d' 0 | tr 0 a)
cat > "$sim_tmp/large.scn" <<END
code prog
$name: nop 35000
	b.ne $name
	svc
end
process 100 prog
run TN 1
END
sim_record cs_etm_scenario "$sim_tmp/large.scn" . && same_lines --itrace=i1i &&
	[ "$(wc -c < afresh)" -gt $((64 << 20)) ]
sim_result $? "more text than is kept"
sim_exit
