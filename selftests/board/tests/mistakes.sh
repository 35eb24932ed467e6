#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A newcomer's mistakes with perf record. Each gets its cause, its way out, and a failing status.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

cp "$TOP/selftests/board/actor.sh" .
on_board --cpus 2 <<'END'
. ./actor.sh
file=/usr/local/bin/actor
attempt aux-sample --aux-sample -e '{cs_etm//u,cpu-clock:u}' -- actor
attempt sink -e cs_etm/@trbe0/u -- actor
attempt sink-cpu -e cs_etm/@trbe0/u -C 0 -- actor
attempt suffix -e cs_etm//u -Se8K -- taskset -c 1 actor busy
attempt bad-size -e cs_etm//u -S1X -- actor
attempt overwrite -e cs_etm//u -Se --overwrite -- actor
attempt no-snapshot -e cs_etm//u -S -- actor
attempt other-events -e cs_etm//u -e cpu-clock -S -- actor
attempt empty -e cs_etm//u -Se --filter "filter cue @ $file" -- actor busy
attempt stop -e cs_etm//u -Se --filter "stop cue @ $file" -- actor cue
attempt start-stop -e cs_etm//u -Se --filter "start main @ $file, stop cue @ $file" -- actor cue
cast split -e cs_etm/@tmc_etr0/u --switch-output -- actor wait busy wait busy wait
step; snapshot
step; snapshot
finish

# As on a machine that has no CoreSight.
mkdir -p /tmp/sys/bus/event_source/devices
SYSFS_PATH=/tmp/sys attempt no-pmu -e cs_etm//u -- actor
END

# refused NAME TEXT...
refused()
{
	local text

	expect "the status" "$(tail -n 1 "$1.log")" != "status 0"
	for text in "${@:2}"; do
		once "$text" "$1.log"
	done
	! grep 'syntax error\|Cannot allocate\|will be removed' "$1.log" || fail "that misleads"
}

accepted()
{
	expect "the status" "$(tail -n 1 "$1.log")" = "status 0"
}

takes_a_suffix()
{
	accepted suffix
	expect "the largest snapshot" "$(windows suffix | sort -n | awk 'END { print $1 }')" = 8192
}

only_warns()
{
	accepted other-events
	once 'No snapshot was taken' other-events.log
}

# Each busy is 40,000 calls.
splits_cleanly()
{
	local files=(split.data.2*[0-9]) file

	expect "the number of files" ${#files[@]} -gt 2
	for file in "${files[@]}"; do
		"$PERF" script -f -i "$file" --symfs "$ROOT" --itrace=c -F flags,addr,sym 2>&1 || true
	done >split.calls
	expect "the calls in all files" "$(grep -c 'call .* filler' split.calls)" = 80000
	! grep 'filled up\|unknown source' split.calls || fail "that misleads"
}

check "--switch-output on an ETR loses nothing, and blames no buffer" splits_cleanly
check "no cs_etm PMU" refused no-pmu 'no cs_etm PMU' virtual drivers firmware
check "--aux-sample" refused aux-sample 'cs_etm driver cannot' 'use -S'
check "a TRBE with other CPUs" refused sink 'only the trace of CPU 0' '-C 0'
check "a TRBE with its own CPU works" accepted sink-cpu
check "-S takes a suffix" takes_a_suffix
check "-S with a bad size" refused bad-size "Bad snapshot size '1X'"
check "-S with --overwrite" refused overwrite '--overwrite cannot be used'
check "-S with no snapshot" refused no-snapshot 'No snapshot was taken' SIGUSR2 -Se
check "that does not fail if other events were recorded" only_warns
check "-Se with a filter that leaves nothing" refused empty 'No snapshot has any trace'
check "only a stop filter" refused stop 'begins only at a start filter'
check "a start and a stop filter work" accepted start-stop
