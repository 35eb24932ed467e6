#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Arm SPE, on the kernel's own driver. With no jitter, the samples of maze must be
# just every 256th instruction that qemu-user saw it run.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

PERIOD=256
BUFFER=16384
# This cuts a record of either PMU, and is padded in the file.
SMALL=5001
MAX_RECORD=64
# The buffer is not full, wraps, is lapped, gains a little, and gains next to nothing.
PHASES='400 800 800 4000 400 0 0'
EVENT=arm_spe/period=$PERIOD/u

cp "$TOP/selftests/board/actor.sh" .
cat >spe.sh <<END
. ./actor.sh
event=$EVENT small=-S$SMALL

# guest.sh's would not pin a subshell.
pin()
{
	taskset -pc "\$1" \$BASHPID >/dev/null
}

# phases NAME OPTION...: a signal after each phase.
phases()
(
	record_paused "\$1" '$PHASES' -e \$event -m,$((BUFFER / 1024))K "\${@:2}"
)

# unsignalled NAME OPTION...: perf only gets the time to act.
unsignalled()
(
	snapshot() { settle; }
	phases "\$@"
)
END

on_board --spe --cpus 3 <<'END'
. ./spe.sh
phases signal -S
phases small $small
phases per-thread -S --per-thread
PATH=/usr/local/stock:$PATH phases stock -S
(
	# With -o -, the command's output goes where perf's errors do.
	start_recording()
	{
		perf record -q -N -o - --control fd:3,4 "${@:2}" <&5 2>&6 >"$1.data" &
		perf=$!
	}
	phases pipe -S
)

# Each fires as maze goes to sleep, so no instruction runs while the sampling is stopped.
unsignalled call --snapshot-call __arm64_sys_read --per-thread
set_online 1 0
unsignalled event --snapshot-event raw_syscalls:sys_enter --filter 'id == 63'

pin 2
# With so long a period, nothing is written after the trigger.
attempt sparse -e arm_spe/period=100000000/u --snapshot-call maze_phase -- maze 1
record whole -e $event -- maze 4000
record exit -e $event -m,16K -Se -- maze 400
record exit-wrapped -e $event -m,16K -Se -- maze 4000

cast files -e $event -m,16K --snapshot-call cue --snapshot-max 2 --switch-output -- \
	actor wait busy cue wait busy cue wait cue wait
late_step; late_step; step
finish
cast too-late -e $event -m,16K --snapshot-call request --snapshot-slower 200ms -- \
	actor wait slow busy busy wait
late_step
finish

# Upstream's tests sleep for a second where they expect something of real hardware.
eventually()
{
	for _ in {1..300}; do
		eval "$1" && return
		command sleep 0.2
	done
}
sleep()
{
	if [[ $0 != *fork.sh ]]; then
		eventually 'pidof dd >/dev/null'
		command sleep 0.2
	elif [ -z "${log0:-}" ]; then
		eventually '[ "$(pidof perf | wc -w)" = 3 ]'
	else
		# The board is too slow to fill a buffer, so wake perf by ending the workload.
		command sleep 0.2
		kill $(pidof perf | tr ' ' '\n' | grep -vx "$PERFPID")
		eventually '[ "$(wc -l "$PERF_RECORD_LOG")" != "$log0" ]'
	fi
}
export -f eventually sleep
pin 0,2
for script in test_arm_spe.sh test_arm_spe_fork.sh; do
	status=0
	(cd /tmp && exec /usr/libexec/perf-core/tests/shell/$script) >$script.log 2>&1 || status=$?
	echo "status $status" >>$script.log
done
END

on_board --spe=2 --cpus 4 <<'END'
. ./spe.sh
set_online 1 0
phases second $small
# perf reads the buffer after each phase, and must enable the right event again.
# arm_spe_0's is its second, so have maze run on CPU 2.
(nproc() { echo 3; }; unsignalled two -m,1M)
# Any other task on CPU 3 would take some of the count.
pin 0
record second-only -e $event -C 3 -- taskset -c 3 maze 4000
attempt two-per-thread -e $event --per-thread -- true
END

PAUSE=$(printf %x $((0x$(address_of "$PROGRAMS/maze" maze_resumed) - 4)))

# due ROUNDS...: the phase and address of each instruction that is sampled.
due()
{
	executed "$PROGRAMS/maze" "$@" |
		awk -v pause="$PAUSE" 'NR % '$PERIOD' == 0 { print n + 1, $1 } $1 == pause { n++ }'
}

# shellcheck disable=SC2086
due $PHASES >phases.due
due 4000 >long.due
due 400 >short.due

# Unlike lib.sh's, this leaves out the triggers.
instructions()
{
	decode "$1" --itrace=i1i -F event,ip | awk '$1 ~ /^instructions/ { print $2 }'
}

# holds DUE NAME SIZE: the samples are the end of each phase, once each, and as
# much of it as SIZE bytes must have room for. A cut can cost three records.
holds()
{
	instructions "$2" >"$2.ips" 2>"$2.errors"
	! grep . "$2.errors" || fail "perf script was not quiet"
	awk -v room=$((($3 / MAX_RECORD) - 3)) -f "$TOP/selftests/board/ends-of-phases.awk" \
		"$1" "$2.ips"
}

# snapshots NAME SIZE: one after each phase but the last.
snapshots()
{
	holds phases.due "$@"
	expect "the largest snapshot" "$(windows "$1" | sort -n | awk 'END { print $1 }')" \
		= $((($2 + 7) / 8 * 8))
}

whole()
{
	cut -d ' ' -f 2 "$1" >"$2.expected"
	decodes_as "$2.expected" "$2"
}

wrapped_at_exit()
{
	holds long.due exit-wrapped $BUFFER
	expect "the number of samples" "$(wc -l <exit-wrapped.ips)" -lt "$(wc -l <long.due)"
}

stock_repeats()
{
	stock instructions signal >signal.stock 2>/dev/null
	expect "stock perf's samples" "$(wc -l <signal.stock)" -gt "$(wc -l <phases.due)"
}

# belongs NAME CPU: every sample has maze's name, a function of it, and that CPU.
belongs()
{
	decode "$1" --itrace=i1i -F "comm,event,ip,sym${2:+,cpu}" |
		grep -v -e snapshot- -e raw_syscalls: >"$1.owners"
	expect "the number of samples" "$(wc -l <"$1.owners")" -gt 0
	! grep -v "^ *maze ${2:+ *\[00$2\]} *instructions: *[0-9a-f]* [a-z_]*$" "$1.owners" >"$1.strays" ||
		fail "$(wc -l <"$1.strays") samples are not maze's, such as $(head -n 1 "$1.strays")"
}

# triggered NAME CPU: each trigger comes after its phase's samples.
triggered()
{
	local last

	snapshots "$1" $BUFFER
	belongs "$@"
	decode "$1" --itrace=i1i -F event,ip >"$1.script"
	expect "the number of triggers" "$(grep -c snapshot- "$1.script")" = 6
	last=$(awk '/snapshot-/ { print ip; exit } /instructions/ { ip = $NF }' "$1.script")
	expect "the sample before the first" "$last" \
		= "$(awk '$1 == 1 { ip = $2 } END { print ip }' phases.due)"
}

no_doubt()
{
	once 'Snapshot for snapshot-call:maze_phase' sparse.log
	! grep 'The trace at' sparse.log || fail "perf doubted the trigger"
}

one_file_each()
{
	local files=(files.data.2*[0-9]) file

	expect "the number of files" ${#files[@]} = 3
	for file in "${files[@]:0:2}"; do
		"$PERF" script -f -i "$file" --symfs "$ROOT" --itrace=i1i -F event,ip,sym >files.script
		once snapshot-call:cue files.script
		expect "the samples of the loop before the call" \
			"$(sed /snapshot-call/q files.script | grep -c ' \(busy\|filler\)$')" \
			-ge $((BUFFER / MAX_RECORD - 10))
	done
}

# A CPU's count runs on from other tasks, so maze's first sample can be anywhere.
on_cpu_3()
{
	decode "$1" --itrace=i1i -F cpu,ip,dso --comms maze |
		awk '$1 == "[003]" && /maze\)$/ { print $2 }' >"$1.ips"
	executed "$PROGRAMS/maze" 4000 |
		awk '{ print NR % '$PERIOD', $1 }' | sort -sn -k 1,1 | cut -d ' ' -f 2 >strides
	expect "the number of samples" "$(wc -l <"$1.ips")" -ge "$(wc -l <long.due)"
	expect "the number of runs" "$(count_runs strides "$1.ips")" = 1
}

# upstream SCRIPT PARTS: the board has all that it asks for, so to skip is to fail.
upstream()
{
	once 'status 0' "$1.log"
	expect "the parts that passed" "$(grep -c ': PASS$' "$1.log")" = "$2"
}

check "the model: stock perf finds every 256th instruction" stock whole long.due whole
check "so does this perf" whole long.due whole
check "-Se, not wrapped" whole short.due exit
check "-Se, wrapped" wrapped_at_exit
check "-S: no sample is lost, made up or counted twice" snapshots signal $BUFFER
check "stock perf reads that file, and counts samples again" stock_repeats
check "-S, recorded by stock perf" snapshots stock $BUFFER
check "-S with a size that cuts a record" snapshots small $SMALL
check "-S with --per-thread" snapshots per-thread $BUFFER
check "its samples have their thread" belongs per-thread
check "-S into a pipe" holds phases.due pipe $BUFFER
check "--snapshot-call with --per-thread" triggered call
check "--snapshot-event with a CPU offline" triggered event 2
check "--switch-output makes a file of each call, up to --snapshot-max" one_file_each
check "a trigger with no sample after it is not called unrecorded" no_doubt
check "perf says when a slow call was overwritten" once 'was overwritten before' too-late.log
check "two PMUs and a CPU offline: -S on the second" snapshots second $SMALL
check "its samples have their CPU" belongs second 3
check "two PMUs: without -S" whole phases.due two
check "two PMUs: -C with none of the first's CPUs" on_cpu_3 second-only
check "two PMUs: --per-thread is refused" once 'can use only one' two-per-thread.log
check "upstream's test_arm_spe.sh" upstream test_arm_spe.sh 3
check "upstream's test_arm_spe_fork.sh" upstream test_arm_spe_fork.sh 1
