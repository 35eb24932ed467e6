#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Other people's runtimes and programs, against the stack witness and their own counts.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"
# shellcheck source=selftests/board/chains.sh
. "$TOP/selftests/board/chains.sh"

"$TOP/scripts/need-packages" golang-go
GOCACHE=$BUILD/board/go-cache GOARCH=arm64 CGO_ENABLED=0 \
	go build -ldflags=-s -o juggler "$TOP/selftests/board/programs/juggler.go" || exit
seq 1000 >numbers

cat >nested.lua <<'END'
local function dive(n)
	if n == 0 then return coroutine.yield(os.time()) end
	return (select(2, pcall(dive, n - 1)))
end
local function body()
	for i = 1, 3 do
		coroutine.wrap(dive)(i)
		dive(i)
	end
	error("over")
end
local a, b = coroutine.create(body), coroutine.create(body)
while coroutine.resume(a) do
	string.gsub("x", ".", function() coroutine.resume(b) end)
end
END

cat >app.py <<'END'
def inner(count):
    return count + 1

def outer():
    count = 0
    while count < 137:
        count = inner(count)
    return count

print(outer(), flush=True)
while input():
    print(outer(), flush=True)
END

echo "$WATCH" >programs.sh
cat >>programs.sh <<'END'
watched()
{
	record "$1" -e cs_etm//u -m,32M -- taskset -c 1 "${@:2}" >"$1.out"
}

for way in boost c++20 longjmp scheduler; do
	watched $way weaver $way
done
watched lua lua5.4 nested.lua
watched sqlite sqlite3 :memory: 'select hex(value) from generate_series(1, 137)'
watched rg rg -j1 -c 7 numbers

# Some functions run once for each line that matches.
perf script -i rg.data --call-summary |
	awk -v n="$(<rg.out)" '$1 == n && $(NF - 1) ~ /^rg\+/ { print $(NF - 1) }' | sort >rg.names
head -n 1 rg.names >rg.name
record trigger -e cs_etm//u --snapshot-call "$(<rg.name)" -- rg -j1 -c '^137$' numbers >trigger.out

GOMAXPROCS=1 record go -e cs_etm//u -m,32M -- taskset -c 0 ./juggler >go.out
record go-threads -e cs_etm//u -m,32M -- taskset -c 0,1 ./juggler >go-threads.out
record moved -e cs_etm//u -- mover >moved.out

# perf attaches to a Python that has already run the functions. An empty line ends that.
open_fifos
python3.13 -IS -X perf_jit app.py <&5 >&6 &
python=$!
read -r <&6
start_recording server -e cs_etm//u -S -m,4M -p $python
settle
echo again >&5
read -r <&6
echo "$REPLY" >server.out
wait_for_pipe $python
snapshot
kill -INT $perf
wait $perf || [ $? = 130 ]
echo >&5
wait $python
perf inject --jit -i server.data -o server-jit.data

echo | record python -e cs_etm//u -m,32M -- python3.13 -IS -X perf_jit app.py >python.out
perf inject --jit -i python.data -o python-jit.data 2>python-jit.log
tar cf jitted.tar /tmp/jitted-* 2>/dev/null

# The end of a jitdump is missing while its runtime runs, and after _exit().
for size in -1 0; do
	truncate -s $size /tmp/jit-$python.dump
	perf inject --jit -i server.data -o cut$size.data 2>cut$size.log
done
rm /tmp/jit-$python.dump
perf inject --jit -i server.data -o /tmp/gone.data 2>gone.log || :
END
on_board --timeout 1200 --stacks all.stacks <programs.sh

# The root, with the files that only this test has.
rm -rf root
mkdir -p "root/$WORK"
ln -s "$ROOT"/{.debug,bin,lib,usr} root
cp juggler "root/$WORK"
tar xf jitted.tar -C root
ROOT=$WORK/root

# calls NAME REGEX: how often the summary has the function called, and seen to its end.
calls()
{
	decode "$1" --call-summary |
		awk -v name="^$2\$" '$(NF - 1) ~ name { n += $1 } END { print n + 0 }'
}

# callers NAME FUNCTION: the names of its callers at each of its returns. NAME.frames gets them
# with their addresses.
callers()
{
	decode "$1" --itrace=i1ig256 --no-inline -F flags,ip,sym |
		awk -v RS= -v name="$2" '$1 == "return" && $3 == name { $1 = $2 = $3 = ""; print }' |
		tee "$1.frames" | awk '{ for (i = 2; i <= NF; i += 2) printf "%s ", $i; print "" }'
}

coroutines()
{
	chains_are_true "$1" all.stacks
	expect "mark's calls" "$(calls "$1" mark)" = "$(<"$1.out")"
}

# Only main() waits in run_fibers(), so its callers are known, even after a fiber has ended.
fibers()
{
	coroutines boost
	callers boost mark >boost.callers
	expect "the chains under main" "$(grep -c '^run_fibers main ' boost.callers)" = 11
}

tasks()
{
	coroutines c++20
	compare_chains c++20 0
}

# Go's frame records go stale when a stack moves, so its own unwinder is the judge.
goroutines()
{
	callers "$1" main.mark >"$1.callers"
	awk '{ for (i = 1; i < NF; i += 2) printf "%s ", $i; print "" }' "$1.frames" >"$1.chains"
	expect "mark's calls" "$(wc -l <"$1.chains")" = "$(wc -l <"$1.out")"
	awk 'NR == FNR { real[$0]; next }
	     { for (stack in real) if (index(stack, $0) == 1) next }
	     { print "# no goroutine had the callers " $0; exit 1 }' "$1.out" "$1.chains"
	once "main.sleep main.hold " "$1.callers"

	decode "$1" --itrace=i100ig256 --no-inline -F ip,sym |
		awk -v RS= '/runtime.findRunnable/ { print /main\./ }' >"$1.scheduler"
	expect "the scheduler's samples" "$(wc -l <"$1.scheduler")" -gt 10
	expect "those under a goroutine" "$(grep -c 1 "$1.scheduler")" = 0
}

# Any one goroutine may be preempted, so many do the same.
goroutine_keeps()
{
	decode go --itrace=c -F addr,sym >go.calls
	expect "the stacks that grew" "$(grep -c ' runtime.copystack$' go.calls)" -ge 10
	expect "the preemptions" "$(grep -c ' runtime.asyncPreempt2$' go.calls)" -ge 1
	expect "the chains after growth" "$(grep -cE '(main.grow ){9}main.fresh ' go.callers)" -ge 1
	expect "the chains after a panic" "$(grep -c 'main.recovered main.fresh ' go.callers)" -ge 1
}

sqlite()
{
	chains_are_real sqlite all.stacks
	expect "the rows" "$(calls sqlite sqlite3_column_text)" = "$(wc -l <sqlite.out)"
	decode sqlite --itrace=b -F ip,addr,sym |
		awk '$2 ~ /^sqlite3_.*@plt$/ && $4 != "0" && $5 != ".plt" { print $2 == $5 "@plt" }' \
			>sqlite.stubs
	expect "the PLT stubs that lead to their namesakes" "$(grep -c 1 sqlite.stubs)" -gt 137
	expect "those that do not" "$(grep -c 0 sqlite.stubs)" = 0
}

# This build keeps no frame records, so only the calls can be compared.
ripgrep()
{
	list_calls rg all.stacks
	cut -d ' ' -f 1,2 rg.real >rg.real-calls
	cut -d ' ' -f 1,2 rg.chains >rg.calls
	same "the calls" rg.real-calls rg.calls

	readelf -wf "$ROOT/usr/bin/rg" | sed -n 's/.* FDE .* pc=0*\(\w*\)\.\..*/rg+0x\1/p' |
		sort >rg.unwound
	decode rg --call-summary | awk '$(NF - 1) ~ /^rg\+/ { print $(NF - 1) }' | sort >rg.named
	expect "the functions" "$(wc -l <rg.named)" -gt 300
	expect "those with no unwind entry" "$(comm -13 rg.unwound rg.named | wc -l)" = 0
}

# The function ran once for each line that matched, so now it does so once.
trigger()
{
	expect "the snapshots" "$(grep -F "$(<rg.name)" trigger.log | grep -c 'Snapshot for')" = \
		"$(<trigger.out)"
}

moved_library()
{
	expect "the errors" "$(errors moved 2>moved.warnings)" = 0
	once "libm.so.6 has anonymous memory in place of some of its code" moved.warnings
	expect "cbrt's calls" "$(calls moved 'cbrt.*' 2>/dev/null)" = "$(<moved.out)"
}

python()
{
	expect "the errors" "$(errors "$1-jit")" = 0
	expect "inner's calls" "$(calls "$1-jit" 'py::inner:.*')" = "$(<"$1.out")"
}

python_chains()
{
	python server
	callers server-jit "py::inner:$WORK/app.py" >server.callers
	expect "the calls from outer" "$(grep -c ' py::outer:' server.callers)" = "$(<server.out)"
}

jit_advice()
{
	errors server 2>server.advice >/dev/null
	once "python -X perf_jit" server.advice
	once "is cut short" cut-1.log
	once "is cut short" cut0.log
	once "Cannot open /tmp/jit-" gone.log
	expect "the warnings about a whole jitdump" "$(grep -c 'cut short' python-jit.log)" = 0
	expect "inner's calls before the cut" "$(calls cut-1 'py::inner:.*' 2>/dev/null)" = \
		"$(<server.out)"
}

check "Boost.Context" fibers
check "C++20's coroutines" tasks
check "coroutines of setjmp and longjmp" coroutines longjmp
check "the same, by way of a scheduler" coroutines scheduler
check "Lua's coroutines, nested and with errors" chains_are_real lua all.stacks
check "stripped Go" goroutines go
check "stripped Go, on several threads" goroutines go-threads
check "a goroutine keeps its callers as it grows and recovers" goroutine_keeps
check "stripped sqlite3" sqlite
check "stripped ripgrep" ripgrep
check "a trigger takes FILE+0xOFFSET" trigger
check "a library's code that is moved" moved_library
check "Python with -X perf_jit" python python
check "a snapshot of a Python that was already running" python_chains
check "a jitdump that is not injected, cut short or gone" jit_advice
