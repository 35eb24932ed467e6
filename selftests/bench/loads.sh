# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The benchmark's recordings. Each is made once, and kept in build/bench/.

out=$BUILD/bench
perf=$BUILD/perf

# use FILE: set input, and the recording's instructions and bytes.
use()
{
	input=$1
	bytes=$(stat -L -c %s "$1")
	instructions=$("$perf" script -f -i "$input" --itrace=i100000il -F period 2>/dev/null |
		       awk '{ sum += $1 } END { printf "%.0f", sum }')
	[ "$instructions" -gt 0 ] || die "perf finds no instructions in $1"
}

# use_board NAME SCALE
use_board()
{
	[ -f "$out/$1-$2.data" ] || "$TOP/selftests/bench/record" "$2" "$1" >&2

	# Stock perf inject has no --symfs, so the code has to come from a build ID cache.
	"$perf" buildid-list -f -i "$out/$1-$2.data" | while read -r _ path; do
		[ ! -f "$out/symfs$path" ] || "$perf" buildid-cache --add "$out/symfs$path"
	done
	use "$out/$1-$2.data"
}

# simulate NAME COMMAND...: set input to a recording that is made once. DIR stands for its folder.
simulate()
{
	local dir=$out/simulated/$1 command=("${@:2}")

	if [ ! -f "$dir/complete" ]; then
		say GENERATE "$1" >&2
		mkdir -p "$dir"
		logged bench-generate "$perf" test -w "${command[@]/#DIR/$dir}"
		touch "$dir/complete"
	fi
	input=$dir/perf.data
}

# use_simulated OPTION...: with no system calls or other events, since each would end in a sample.
use_simulated()
{
	simulate "$(tr ' =' ',-' <<<"$*")" cs_etm_generate DIR no-log no-rough syscalls=0 "$@"
	use "$input"
}

# use_scenario FUNCTION ARGUMENT...: that prints the scenario.
use_scenario()
{
	local name=${*//_/-}

	name=${name// /-}
	[ -f "$out/simulated/$name/complete" ] || "$@" >"$SCRATCH/scenario"
	simulate "$name" cs_etm_scenario "$SCRATCH/scenario" DIR
}

# stray_returns COUNT: that many calls, and then that many returns to elsewhere.
stray_returns()
{
	cat <<-END
	record no-log
	code prog
	down:	b.eq thunk
		bl down
		nop
	thunk:	ret
	stray:	b.ne thunk
		svc
	end
	process 100 prog
	repeat $1 run N
	repeat $1 run T; unwind stray
	run N 1
	END
}

# random_calls BLOCKS PROCESSES fixed|randomised: a million jumps, shared among the processes,
# to functions that are picked at random from a library. Each has eight blocks of three instructions.
random_calls()
{
	awk -v functions=$(($1 / 8)) -v processes="$2" -v addresses="$3" 'BEGIN {
		srand(1)
		print "record no-log\ncode prog\nmain: br x0\nend\ncode lib"
		for (f = 0; f < functions; f++) {
			if (f % 5000 == 0)
				print "f" f ":"
			for (block = 0; block < 7; block++)
				printf "nop 2; b.ne f%d; ", f - f % 5000
			print "nop 2; br x0"
		}
		print "end"
		for (p = 0; p < processes; p++) {
			page = int(rand() * 65536) * (addresses == "randomised")
			printf "process %d prog\nmmap lib at=0x7f%04x0000\nrun @lib:f0\n", 100 + p, page
			for (i = 0; i < 1000000 / processes; i++)
				printf "run NNNNNNN @lib:f0+%d\n", 96 * int(rand() * functions)
			print "exit"
		}
	}'
}
