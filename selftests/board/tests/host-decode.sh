#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Record on the board and decode on the host, as docs/recipes.md gives it.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

MAZE=/usr/local/bin/maze

"$TOP/scripts/need-packages" bzip2 || exit

on_board --cpus 1 <<'END'
perf record -o /tmp/trace.data -e cs_etm//u -- loader -- maze 1000 2>record.log
(cd /tmp && perf archive trace.data >/dev/null)
cp /tmp/trace.data* .

# The first file to be cached has gone by then.
cp /usr/local/bin/asker /gone
perf --buildid-dir /tmp/cache record -o /tmp/clock.data -e cs_etm//u -- \
	sh -c '/gone 1; rm /gone; exec leaper longjmp' 2>clock.log
perf inject -b -i /tmp/clock.data -o /tmp/injected.data
for name in clock injected; do
	(cd /tmp && perf --buildid-dir /tmp/cache archive $name.data >/dev/null 2>&1) || true
	cp /tmp/$name.data* .
done
rm -rf ~/.debug
record uncached -e cs_etm//u -- leaper longjmp
perf script -f -i uncached.data --itrace=i1i -F ip,dso >uncached.script 2>uncached.errors
record unnamed -B -e cs_etm//u -- leaper longjmp
END
executed "$PROGRAMS/maze" 1000 >maze.ran

# host_decode NAME OPTION...
host_decode()
{
	"$PERF" script -f -i trace.data --itrace=i1i -F ip,dso "${@:2}" >"$1.script" 2>"$1.errors"
	awk -v dso="($MAZE)" '$2 == dso { print $1 }' "$1.script" >"$1.ips"
}

complete()
{
	host_decode "$@"
	same "maze's instructions" maze.ran "$1.ips"
	expect "libc's instructions" "$(grep -c libc.so "$1.script")" -gt 100
	[ ! -s "$1.errors" ] || fail "perf said: $(<"$1.errors")"
}

# symfs_without_maze DIRECTORY
symfs_without_maze()
{
	mkdir -p "$1/usr/local/bin"
	ln -s "$ROOT/usr/lib" "$1/usr"
	ln -s "$PROGRAMS/loader" "$1/usr/local/bin"
}

# named_once NAME TEXT: and the message says what to do, and no code is invented.
named_once()
{
	host_decode "$1" --symfs "$1"
	cat "$1.errors"
	once "$MAZE" "$1.errors"
	once "$2" "$1.errors"
	grep -q 'perf archive\|--symfs' "$1.errors"
	expect "maze's instructions" "$(wc -l <"$1.ips")" = 0
	expect "libc's instructions" "$(grep -c libc.so "$1.script")" -gt 100
}

missing()
{
	symfs_without_maze missing
	named_once missing "cannot read the code of $MAZE"
}

wrong_build()
{
	symfs_without_maze wrong
	cp "$PROGRAMS/divider" "wrong$MAZE"
	named_once wrong "has build ID"
}

archived()
{
	mkdir -p "$PERF_BUILDID_DIR"
	tar xf trace.data.tar.bz2 -C "$PERF_BUILDID_DIR"
	complete archive
}

# has_vdso NAME: its script has every call of clock_gettime(), and perf missed nothing.
has_vdso()
{
	# Each lap reads the clock twice or three times.
	expect "the entries to the vDSO" "$(awk '{ print $2 }' "$1.script" | uniq | grep -c vdso)" -ge 12
	! grep 'vdso\|/usr/' "$1.errors" || fail "perf lacks a file"
}

archived_vdso()
{
	mkdir -p "$1.cache"
	tar xf "$1.data.tar.bz2" -C "$1.cache"
	"$PERF" --buildid-dir "$PWD/$1.cache" script -f -i "$1.data" --itrace=i1i -F ip,dso \
		>"$1.script" 2>"$1.errors"
	has_vdso "$1"
	"$PERF" --buildid-dir "$PWD/$1.cache" inject -f -i "$1.data" -o "$1.samples.data" \
		--itrace=i1i --strip 2>"$1.errors"
	"$PERF" script -f -i "$1.samples.data" -F ip,dso >"$1.script"
	has_vdso "$1"
}

never_the_hosts_vdso()
{
	decode unnamed --itrace=i1i -F ip,dso >unnamed.script 2>unnamed.errors
	once "cannot read the code of [vdso]. 'perf record' did not save it" unnamed.errors
	expect "the vDSO's instructions" "$(grep -c vdso unnamed.script)" = 0
}

prints_no_error()
{
	! grep -v '^\[ perf record: ' record.log || fail "perf record was not quiet"
}

check "a first recording prints no error" prints_no_error
check "perf archive has the vDSO" archived_vdso clock
check "perf archive has the vDSO after perf inject -b" archived_vdso injected
check "the board's own vDSO serves on the board" has_vdso uncached
check "the host's vDSO never does" never_the_hosts_vdso
check "--symfs" complete symfs --symfs "$ROOT"
check "a missing binary is named once" missing
check "a binary with the wrong build ID is named once" wrong_build
check "perf archive" archived
