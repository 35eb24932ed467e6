#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A KVM guest that is preempted, against what its hypervisor counted and timed.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

ROUNDS=4

on_board --cpus 2 <<END
pin 0
taskset -c 1 sh -c 'while :; do :; done' &
work='maze 300; hypervisor $ROUNDS 100000; maze 300'
record user -e cs_etm//u -m,16M -- taskset -c 1 sh -c "\$work" >user.times
record asked -e cs_etm//uGH -m,16M -- taskset -c 1 sh -c "\$work" >asked.times
record all -e cs_etm// -m,32M --kcore -- taskset -c 1 sh -c "\$work" >all.times
kill \$!
END

walks=$(executed "$PROGRAMS/maze" 300 | grep -cx "$(address_of "$PROGRAMS/maze" walk_tree)")
for name in user asked all; do
	decode $name --call-summary >$name.summary 2>$name.errors
done

# summary NAME FUNCTION COLUMN: the first three are its calls, those that are cut, and their time.
summary()
{
	awk -v name="$2" -v column="$3" '$(NF - 1) == name { value = $column } END { print value + 0 }' \
		"$1.summary"
}

# The hypervisor reads the clock outside each call, so its times are the longer. The margin is
# for a stall of the board between two timestamps, which perf shares out among the code there.
has_the_hosts_calls()
{
	local column=1 function reported

	expect "the calls of walk_tree" "$(summary "$1" walk_tree 1)" = $((2 * walks))
	for function in run_guest rest; do
		reported=$(awk -v column=$column '{ sum += $column + 10000 } END { print sum }' "$1.times")
		expect "the calls of $function" "$(summary "$1" $function 1)" = $ROUNDS
		expect "its cut calls" "$(summary "$1" $function 2)" = 0
		expect "its time" "$(summary "$1" $function 3 | cut -d . -f 1)" -le "$reported"
		column=2
	done
	expect "the time of rest" "$(summary "$1" rest 3 | cut -d . -f 1)" -ge $((ROUNDS * 20000))
}

shows_no_guest_code()
{
	expect "the guest's calls" "$(grep -c only_in_guest "$1.summary" || true)" = 0
	expect "the errors" "$(errors "$1")" = 0
}

# Each entry is a call that returns, whether the guest stopped or was interrupted.
enters_and_exits()
{
	local entries

	entries=$(decode all --itrace=b -F ip,flags 2>/dev/null | grep -c vmentry)
	expect "the entries" "$entries" -ge $ROUNDS
	expect "the calls of __guest_enter" "$(summary all __guest_enter 1)" -ge "$entries"
	expect "its cut calls" "$(summary all __guest_enter 2)" = 0
	expect "the calls of the run loop" "$(summary all kvm_arch_vcpu_ioctl_run 1)" = $ROUNDS
	expect "the guest's time" "$(summary all __guest_enter 3 | cut -d . -f 1)" -gt 0
	once "a guest was traced too" all.errors
}

for name in user asked all; do
	check "the host has its calls and their times ($name)" has_the_hosts_calls $name
done
for name in user all; do
	check "the guest's user code is not the host's ($name)" shows_no_guest_code $name
done
check "leaving guests out does not change the events' names" \
	expect "the name" "$(decode user --itrace=b -F event | awk '{ name = $1 } END { print name }')" = branches:u:
check "a guest's entry and exit keep the kernel's calls" enters_and_exits
