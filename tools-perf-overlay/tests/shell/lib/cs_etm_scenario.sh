#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run the checks that end a CoreSight trace scenario: see ../cs-etm/README.

# shellcheck source=cs_etm_sim.sh
. "$(dirname "${BASH_SOURCE[0]}")/cs_etm_sim.sh"

# scenario_variants FILE: one line of options for each recording to be made.
scenario_variants()
{
	awk '{ sub(/#.*|\r$/, "") }
	     $1 == "check" { exit }
	     $1 == "variant" { $1 = ""; print; found = 1 }
	     END { if (!found) print "" }' "$1"
}

# Columns are not the point, nor is the name of the temporary folder.
tidy()
{
	sed -E "s|$PWD/||g; s/[[:blank:]]+/ /g; s/^ //; s/ \$//; /^\$/d"
}

complain()
{
	echo "$scenario_file:$scenario_line: $*"
	scenario_status=1
}

begin_check()
{
	check_line=$scenario_line
	check_must_fail=
	check_lines=
	(
		set -o pipefail
		eval "$1"
	) > check.out 2> check.err < /dev/null
	check_status=$?
	tidy < check.out > stdout
	tidy < check.err > stderr
}

end_check()
{
	local scenario_line=$check_line

	[ -n "$check_line" ] || return 0
	if [ -e crashed ]; then
		complain "$(cat crashed)"
		rm crashed
	elif [ -n "$check_must_fail" ] && [ "$check_status" -eq 0 ]; then
		complain "the command should have failed"
	elif [ -z "$check_must_fail" ] && [ "$check_status" -ne 0 ]; then
		complain "the command failed with status $check_status:"
		head -q -n 40 stdout stderr
	elif [ -n "$check_lines" ] && ! tidy <<< "$check_lines" |
			diff -U2 --label expected --label printed - stdout > difference; then
		complain "wrong output:"
		head -n 60 difference
	fi
}

# expect_count FILE ARGUMENT: the argument is "REGEX" for at least one line, or "Nx REGEX".
expect_count()
{
	local regex=$2 wanted='' count

	if [[ $regex =~ ^([0-9]+)x\ (.*) ]]; then
		wanted=${BASH_REMATCH[1]}
		regex=${BASH_REMATCH[2]}
	fi
	count=$(grep -aEc -- "$regex" "$1")
	if [ -z "$regex" ] || [ -z "$count" ]; then
		complain "'$regex' is not a regular expression"
	elif [ "$count" -ne "${wanted:-$((count ? count : 1))}" ]; then
		complain "$count lines of $1 match '$regex', not ${wanted:-1 or more}:"
		head -n 20 "$1"
	fi
}

# scenario_check FILE: run its checks on the recording in the current folder.
scenario_check()
{
	local scenario_file=$1 scenario_line=0 scenario_status=0 check_line='' word rest

	while read -r word rest || [ -n "$word" ]; do
		scenario_line=$((scenario_line + 1))
		[ -n "$check_line" ] || [ "$word" = check ] || continue
		case $word in
		check)		end_check
				[ -n "$rest" ] || complain "expected a command"
				begin_check "$rest" ;;
		'>')		check_lines+=$rest$'\n' ;;
		prints)		expect_count stdout "$rest" ;;
		says)		expect_count stderr "$rest" ;;
		quiet)		expect_count stderr "0x ." ;;
		fails)		check_must_fail=1 ;;
		''|'#'*)	;;
		*)		complain "unknown expectation '$word'" ;;
		esac
	done < <(tr -d '\r' < "$1")
	end_check
	[ -n "$check_line" ] || complain "the scenario checks nothing"
	return $scenario_status
}

# scenario_skips NAME FILE: true, and says so, if perf lacks OpenCSD and the scenario has
# AArch32 code, ETMv3 or PTM trace, or chooses that decoder.
scenario_skips()
{
	grep -Eqs '^[^#]*(\.[at]32\b|unit=(etmv3|ptm)|= ?opencsd)' "$2" &&
		! sim_has libopencsd && echo "skip $1: perf was built without OpenCSD"
}

# scenario_each FUNCTION FILE...: record each variant of each file, and call FUNCTION FILE.
scenario_each()
{
	local function=$1 files file options name

	shift
	mapfile -t files < <(realpath -m -- "$@")
	for file in "${files[@]}"; do
		while read -ra options; do
			name="$(basename "$file" .scn)${options[*]:+ ${options[*]}}"
			sim_skips "$name" "${options[*]} $(grep -s '^record' "$file")" && continue
			scenario_skips "$name" "$file" && continue
			sim_record cs_etm_scenario "$file" . "${options[@]}" &&
				"$function" "$file" < /dev/null
			sim_result $? "$name"
		done < <(scenario_variants "$file" || echo)
	done
}
