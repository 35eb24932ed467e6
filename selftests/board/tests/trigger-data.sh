#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a snapshot's trigger keeps, and when it may fire. The truth is programs/actor.c.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

cp "$TOP/selftests/board/actor.sh" .
address_of "$PROGRAMS/actor" cues >cues.offset
on_board --cpus 2 --timeout 900 <<'END'
. ./actor.sh
shorten_kallsyms
small=(-e cs_etm//u -m,16K)
getsid=(--snapshot-event raw_syscalls:sys_enter --filter 'id == 156')
pin 1

cast several "${small[@]}" --snapshot-call cue --snapshot-call 'stage::cue(long)' \
	--snapshot-call __arm64_sys_getsid -- actor wait cue wait overloads wait getsid wait
step; step; step
finish
record slower "${small[@]}" --snapshot-call request --snapshot-call wait_for_disk \
	--snapshot-slower 200ms --user-regs=x1,sp -- actor deep >/dev/null
record event "${small[@]}" "${getsid[@]}" -- actor getsid
perf record -N -o - "${small[@]}" "${getsid[@]}" -- actor getsid 2>piped.log | cat >piped.data

cast killed "${small[@]}" --snapshot-call cue "${getsid[@]}" -- actor wait cue wait getsid wait
step; step
kill -KILL $perf
wait $perf 2>/dev/null || true
echo >&5

record early "${small[@]}" --snapshot-call cue --snapshot-after 1000s -- actor cue
record early-slow "${small[@]}" --snapshot-call request --snapshot-slower 200ms \
	--snapshot-after 1000s -- actor slow >/dev/null
open_fifos
# 9p can lose what is written to a file while that is being read.
start_recording /tmp/busy "${small[@]}" --snapshot-call filler --snapshot-after 300ms \
	--snapshot-max 3 -- actor for-ever
until grep -qs 'last snapshot' /tmp/busy.log; do
	kill -0 $perf
	sleep 0.2
done
control stop
wait $perf || true
cp /tmp/busy.data .

# The recipe for finding who wrote a variable.
open_fifos
actor wait busy cue busy wait <&5 >&6 &
actor=$!
read -r <&6
base=$(sed 's/-.*//; q' /proc/$actor/maps)
printf '%x\n' $((0x$base + 0x$(<cues.offset))) >cues.address
start_recording written "${small[@]}" --snapshot-event "mem:0x$(<cues.address)/4:w" -p $actor
settle
late_step
finish

attempt no-trigger -e cs_etm//u --snapshot-after 1s -- actor
END

# hits NAME FIELDS
hits()
{
	decode "$1" --no-itrace -F "event,$2" 2>"$1.errors" | tr -s ' '
}

keeps_arguments()
{
	hits several uregs >several.hits
	grep -q '^ *snapshot-call:stage::cue(long): ABI:2 x0:0x2 x1:.* x7:' several.hits
}

fires_for_each()
{
	hits several ip | awk '{ print $1 }' |
		diff - <(printf 'snapshot-call:%s:\n' cue 'stage::cue(long)' __arm64_sys_getsid)
}

keeps_the_kernels()
{
	hits several iregs | grep 'snapshot-call:__arm64_sys_getsid: ABI:2 x0:0xffff' >/dev/null
}

# Only the outermost request sleeps. The 80 within it have other arguments, and end before it.
keeps_the_entrys()
{
	hits slower uregs >slower.hits
	grep -q 'snapshot-slower:request: ABI:2 x1:0x50 sp:0x[0-9a-f]* $' slower.hits
	once snapshot-slower:wait_for_disk slower.hits
}

keeps_fields()
{
	decode "$1" --no-itrace >"$1.hits" 2>/dev/null
	once snapshot-event:raw_syscalls:sys_enter "$1.hits"
	once ' raw_syscalls:sys_enter: NR 156 (0, ' "$1.hits"
}

keeps_names()
{
	decode killed --no-itrace >killed.hits 2>killed.errors
	once 'is unfinished' killed.errors
	grep -q 'snapshot-call:cue: .* cue+0x0 ' killed.hits
	once snapshot-event:raw_syscalls:sys_enter killed.hits
}

waits_each_time()
{
	hits busy time | awk '{ printf "%d\n", ($1 - last) * 1000; last = $1 + 0 }' >busy.waits
	expect "the hits" "$(wc -l <busy.waits)" = 3
	expect "the shortest wait, in ms" "$(sort -n busy.waits | head -n 1)" -ge 299
}

finds_the_writer()
{
	hits written addr,ip,sym >written.hits
	grep -q "snapshot-event:mem:.* $(<cues.address) [0-9a-f]* call_cue$" written.hits
	decode written --itrace=Ig -F ip,sym 2>/dev/null |
		awk -v RS= '{ last = $2 } END { print last }' | diff - <(echo call_cue)
}

check "a call's sample has its arguments" keeps_arguments
check "--snapshot-call can be repeated" fires_for_each
check "a function of the kernel has its own registers" keeps_the_kernels
check "a slow call has the registers of its entry, as --user-regs chooses" keeps_the_entrys
check "a tracepoint keeps its fields" keeps_fields event
check "the same in a pipe" keeps_fields piped
check "stock perf prints them" stock keeps_fields event
check "a killed recording keeps the names of its triggers" keeps_names
check "no call fires before --snapshot-after" once 'No trigger fired' early.log
check "nor does a slow one" once 'No trigger fired' early-slow.log
check "a busy function waits for that before each snapshot" waits_each_time
check "--snapshot-after alone is refused" once 'needs --snapshot-call or' no-trigger.log
check "a watchpoint ends the trace in the function that wrote" finds_the_writer
