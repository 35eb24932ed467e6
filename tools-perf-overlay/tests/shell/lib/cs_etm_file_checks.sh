#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For scenarios that change the files that the simulator wrote.

# word FILE OFFSET: print the 64-bit word there.
word()
{
	od -An -tu8 -j"$2" -N8 "$1" | tr -d ' '
}

# put FILE OFFSET SIZE NUMBER...: overwrite with little-endian numbers of that size.
put()
{
	local number i

	for number in "${@:4}"; do
		for ((i = 0; i < $3; i++)); do
			printf %b "$(printf '\\x%02x' $((number >> 8 * i & 255)))"
		done
	done | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# append FILE WORD...
append()
{
	put "$1" "$(wc -c < "$1")" 8 "${@:2}"
}

data_end()
{
	echo $(($(word perf.data 40) + $(word perf.data 48)))
}

# kill_into FILE [BYTES]: what perf record leaves if it dies so many bytes early.
kill_into()
{
	head -c $(($(data_end) - ${2:-0})) perf.data > "$1" && put "$1" 48 8 0
}

# starts_the_log ARG...: perf script prints the first instructions that ran, and no others.
starts_the_log()
{
	perf script --itrace=i1i -F ip "$@" | tr -d ' ' > start &&
		cut -d' ' -f2 executed.instructions | sed -n "1,$(wc -l < start)p" | cmp - start &&
		wc -l < start
}

# make_arm32 PROGRAM ADDRESS...: mark it as 32-bit Arm code, with T32 functions at the addresses.
make_arm32()
{
	local address offset

	put "$1" 18 2 40
	for address in "${@:2}"; do
		offset=$(od -Ad -v -tx8 -w8 "$1" | awk -v value="$(printf %016x "$address")" \
			'$2 "" == value { offset = $1 + 0 } END { print offset }')
		put "$1" "$offset" 8 $((address + 1))
	done
}
