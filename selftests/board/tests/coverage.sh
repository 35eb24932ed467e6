#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Coverage of other people's code, built in many ways. It is judged by gcov under
# qemu-user, and by the genhtml of both lcov 1 and lcov 2.

# shellcheck source=selftests/board/lib.sh
. "$(dirname "$0")/../lib.sh"

"$TOP/scripts/need-packages" clang-19 lld-19 lcov libstb-dev picojson-dev \
	libcapture-tiny-perl libdatetime-perl libtimedate-perl || exit
LCOV2=$BUILD/board/lcov2
[ -e "$LCOV2/usr/bin/genhtml" ] || "$TOP/scripts/debian-fetch" trixie arm64 "$LCOV2" lcov || exit

SOURCES=$TOP/selftests/board/programs
GCC=aarch64-linux-gnu-gcc
CLANG=(clang-19 --target=aarch64-linux-gnu -fuse-ld=lld)
mkdir -p include
cp -r /usr/include/stb /usr/include/picojson.h include

# build NAME SOURCE COMPILER...
build()
{
	"${@:3}" -static -w -Wl,--build-id -I "$WORK/include" -idirafter "$BUILD/linux/include/linux" \
		-o "$1" "$SOURCES/$2" -lm
}

# by_gcov NAME SOURCE COMPILER
by_gcov()
{
	build "$1.counted" "$2" "$3" --coverage && qemu-aarch64 "./$1.counted" &&
		geninfo -q --gcov-tool aarch64-linux-gnu-gcov -o "$1.gcov" "$1".*.gcda 2>/dev/null
}

by_gcov picture picture.c $GCC && by_gcov parser parser.cpp aarch64-linux-gnu-g++ &&
	build picture-O0 picture.c $GCC -g &&
	build picture-split picture.c $GCC -O2 -g -gsplit-dwarf &&
	build picture-lto picture.c $GCC -O2 -g -flto &&
	build picture-lines picture.c "${CLANG[@]}" -O2 -gline-tables-only &&
	build parser-O2 parser.cpp aarch64-linux-gnu-g++ -O2 -g &&
	build hoister-gcc hoister.c $GCC -O2 -g &&
	build hoister-lines hoister.c "${CLANG[@]}" -O2 -gline-tables-only &&
	aarch64-linux-gnu-strip -o stripped hoister-gcc || exit

on_board --cpus 1 --lossless <<'END'
record all -e cs_etm//u -- bash -c 'for name in picture-{O0,split,lto,lines} parser-O2 hoister-lines; do
	./$name; done'
record stripped -e cs_etm//u -- ./stripped
record watched -e cs_etm//u --snapshot-call watched --snapshot-slower 100s -Se -- ./hoister-gcc
END

# cover RECORDING BINARY
cover()
{
	"$PERF" data convert -f -i "$1.data" --to-lcov "$2.info" --dso "$2" 2>"$2.said" ||
		fail "$(<"$2.said")"
}

both_read()
{
	genhtml -q --branch-coverage --no-source -o html1 "$1"
	PERL5LIB=$LCOV2/usr/lib/lcov perl "$LCOV2/usr/bin/genhtml" -q --branch-coverage \
		--no-source -o html2 "$1" >genhtml.log 2>&1 || fail "$(<genhtml.log)"
}

# like_gcov BINARY FALSE SEEN: of the libraries' lines that never ran, at most FALSE percent are
# covered. Of those that ran, at least SEEN percent are.
like_gcov()
{
	local never false ran seen

	cover all "$1"
	read -r never false ran seen < <(awk -F '[:,]' -v include="$WORK/include/" '
		/^SF:/ { file = $2 }
		!/^DA:/ || index(file, include) != 1 { next }
		NR == FNR { really[file, $2] += $3; next }
		$3 { covered[file, $2] }
		END {
			for (line in really) {
				all[!really[line]]++
				ours[!really[line]] += line in covered
			}
			print all[1] + 0, ours[1] + 0, all[0] + 0, ours[0] + 0
		}' "${1%-*}.gcov" "$1.info")
	echo "# $1 covers $false of $never lines that never ran, and $seen of $ran that did"
	expect "the lines that never ran" "$never" -gt 50
	expect "the lines that are falsely covered" "$false" -le $((never * $2 / 100))
	expect "the lines that are rightly covered" "$seen" -ge $((ran * $3 / 100))
	both_read "$1.info"
}

# hoisted RECORDING BINARY
hoisted()
{
	local line

	cover "$1" "$2"
	while IFS=: read -r line _; do
		! grep "^DA:$line,[1-9]" "$2.info" || fail "line $line never ran"
	done < <(grep -n 'never \*/' "$SOURCES/hoister.c")
	once FNDA:7,watched "$2.info"
	once FNDA:0,unused "$2.info"
	both_read "$2.info"
}

debug_file()
{
	aarch64-linux-gnu-objcopy --only-keep-debug hoister-gcc hoister.debug
	hoisted stripped hoister.debug
}

# The shell and its libraries have no line numbers, and are passed over.
directory()
{
	local id

	"$PERF" data convert -f -i all.data --to-lcov each/ 2>each.said
	id=$(readelf -n picture-lto | awk '/Build ID/ { print $3 }')
	cmp "each/$id.lcov" picture-lto.info
	"$PERF" data convert -f -i all.data --to-lcov two.info --dso parser-O2 --dso picture-lto
	cat parser-O2.info picture-lto.info | cmp - two.info
}

check "with no optimization, the lines that ran are gcov's" like_gcov picture-O0 0 97
check "split DWARF" like_gcov picture-split 1 60
check "link-time optimization" like_gcov picture-lto 1 40
check "clang's -gline-tables-only" like_gcov picture-lines 1 50
check "optimized C++" like_gcov parser-O2 1 20
check "a function with no DIE is listed" hoisted all hoister-lines
check "an unstripped copy gives the lines of a stripped program" hoisted stripped hoister-gcc
check "so does a file of debug information" debug_file
check "a function that a trigger watches is counted" hoisted watched hoister-gcc
check "several binaries go to a directory, or to one file" directory
