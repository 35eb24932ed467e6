#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The host's package, unpacked. That needs no root, and changes nothing.

# shellcheck source=selftests/install/lib.sh
. "$(dirname "$0")/lib.sh"

arch=$(dpkg --print-architecture)

files()
{
	(cd "$1" && find . ! -type d | sort)
}

no_clash()
{
	"$TOP/scripts/debian-fetch" "$CROSS_SUITE" "$arch" debian linux-perf
	[ -e debian/usr/bin/perf ]
	[ -z "$(comm -12 <(files debian) <(files ours))" ]
}

dpkg-deb -x "$BUILD"/deb/*_"$arch".deb ours || exit
check "shares no file with linux-perf" no_clash
check "has features" has_features "$AWAY/ours/usr/bin/perf-coresight"
check "decodes snapshots" decodes_snapshots "$AWAY/ours/usr/bin/perf-coresight"
