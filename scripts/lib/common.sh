# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Paths, messages, logs and locks. Sourced by every script.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
unset CDPATH

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
BUILD=$TOP/build
JOBS=${JOBS:-$(nproc)}

pinned()
{
	sed -n "s/^$1 := //p" "$TOP/Kbuild.mk"
}

LINUX_VERSION=$(pinned LINUX_VERSION)
LINUX_RELEASE=$(pinned LINUX_RELEASE)
LINUX_SUITE=$(pinned LINUX_SUITE)
STABLE_VERSION=$(pinned STABLE_VERSION)
STABLE_SUITE=$(pinned STABLE_SUITE)

# A cross compiler needs libraries of its own age. These differ between Debian 12 and 13.
if grep -qsxE 'VERSION_CODENAME=(trixie|forky)' /etc/os-release; then
	CROSS_SUITE=trixie CROSS_LIBC=2.41 CROSS_PYTHON=python3.13
	CROSS_LIBRARIES=(libelf1t64 libdw1t64 libcapstone5)
else
	CROSS_SUITE=bookworm CROSS_LIBC=2.36 CROSS_PYTHON=python3.11
	CROSS_LIBRARIES=(libelf1 libdw1 libcapstone4)
fi

# In `perf version`, the package and the installed command.
SERIES_NAME=coresight

# A caller's make or git hook must not steer the ones that we run.
unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY

say()
{
	printf '  %-8s %s\n' "$1" "${*:2}" >&2
}

warn()
{
	printf 'warning: %s\n' "$*" >&2
}

# die MESSAGE [DETAIL...]
die()
{
	printf 'error: %s\n' "$1" >&2
	[ $# -eq 1 ] || printf '%s\n' "${@:2}" | sed 's/^/       /' >&2
	exit 1
}

# The kernel's makefiles split or expand these characters.
require_plain_path()
{
	case $1 in
	*[][[:space:]:\;,=#%\$\\\'\"\`*?\(\)\<\>\|\&]*)
		die "the kernel's makefiles cannot work in '$1'" \
		    "Use a path with no space and none of : ; , = # % \$ \\ ' \" \` * ? ( ) [ ] < > | &"
		;;
	esac
}

# logged NAME COMMAND...: keep the output in build/log/NAME.log, and show its
# end on failure.
logged()
{
	local log=$BUILD/log/$1.log

	mkdir -p "$BUILD/log"
	"${@:2}" >"$log" 2>&1 && return
	tail -n 30 "$log" >&2
	die "$1 failed; the whole log is ${log#"$TOP"/}"
}

# Held until the calling shell or subshell exits.
lock()
{
	local fd

	mkdir -p "$BUILD/lock"
	exec {fd}>"$BUILD/lock/$1"
	flock -n "$fd" && return
	say WAIT "for another build ($1)"
	flock "$fd"
}

# Sets SCRATCH to a directory that goes when the script ends.
make_scratch()
{
	mkdir -p "$BUILD/tmp"
	SCRATCH=$(mktemp -d "$BUILD/tmp/XXXXXX")
	trap 'rm -rf "$SCRATCH"' EXIT
}

# write_if_changed FILE TEXT: an untouched file rebuilds nothing.
write_if_changed()
{
	[ -f "$1" ] && [ "$(<"$1")" = "$2" ] || printf '%s\n' "$2" >"$1"
}

# The full version of the Linux tree in a directory, such as 7.3.8.
linux_version()
{
	awk '$2 == "=" && !($1 in v) { v[$1] = $3 }
	     END { print v["VERSION"] "." v["PATCHLEVEL"] "." v["SUBLEVEL"] v["EXTRAVERSION"] }' \
		"$1/Makefile"
}

# A path as the user typed it after NAME=, where a shell may have left the ~.
user_path()
{
	realpath -m -- "${1/#\~\//$HOME/}"
}

require_plain_path "$TOP"
