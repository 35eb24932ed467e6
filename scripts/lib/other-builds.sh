# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The builds that bisect-check tries, all with -Werror. Needs perf.sh.

OTHER_BUILDS=(host-gcc host-clang arm64-gcc arm64-clang arm32-gcc arm32-clang no-opencsd
	      new-opencsd)

config_arm32()
{
	config_cross armhf arm arm-linux-gnueabihf
	config_minimal
	PERF_ARGS+=(NO_LIBPYTHON=1)
}

# config_clang [TRIPLET]
config_clang()
{
	local target=${1:+ --target=$1 --gcc-toolchain=/usr}

	"$TOP/scripts/need-packages" clang
	PERF_ARGS+=(CC="clang$target" CXX="clang++$target" ${1:+CLANG_CROSS_FLAGS="--target=$1"})
}

# Debian 13's OpenCSD needs that release's C and C++ libraries when it runs.
config_new_opencsd()
{
	local root=$BUILD/opencsd-trixie lib

	if [ ! -e "$root/.complete" ]; then
		"$TOP/scripts/debian-fetch" trixie "$(dpkg --print-architecture)" "$root" \
			libopencsd1 libopencsd-dev libc6 libstdc++6 libgcc-s1 || return
		touch "$root/.complete"
	fi
	lib=$root/usr/lib/$(gcc -dumpmachine)
	PERF_ARGS+=(CSINCLUDES="$root/usr/include" CSLIBS="$lib")
	PERF_LDFLAGS+=("-Wl,--allow-shlib-undefined,--disable-new-dtags,-rpath,$lib"
		       "-Wl,--dynamic-linker,$(echo "$lib"/ld-linux*)")
}

# Of these C files, the objects that a build for this CPU would have.
objects_for()
{
	local arch=$1 file

	[ "$arch" != host ] || arch=$(uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')
	for file in "${@:2}"; do
		file=${file#tools/perf/}
		case $arch:$file in
		x86:arch/x86/* | arm*:arch/arm/* | arm64:arch/arm64/*) ;;
		*:arch/* | *:*python*) continue ;;
		esac
		echo "${file%.c}.o"
	done
}

# decodes_without_opencsd: the no-opencsd build passes its own test, and does not skip it.
decodes_without_opencsd()
{
	PATH=$SRC/out/no-opencsd:$PATH "$SRC/tools/perf/tests/shell/cs-etm/without_opencsd.sh"
}

# other_build NAME [C_FILE...]: in $SRC/out/NAME, build perf or only these files.
other_build()
(
	name=$1 out=$SRC/out/$1 arch=host
	shift
	case $name in
	host-gcc)	config_host ;;
	host-clang)	config_host && config_clang ;;
	arm64-gcc)	arch=arm64 && config_arm64 ;;
	arm64-clang)	arch=arm64 && config_arm64 && config_clang aarch64-linux-gnu ;;
	arm32-gcc)	arch=arm32 && config_arm32 ;;
	arm32-clang)	arch=arm32 && config_arm32 && config_clang arm-linux-gnueabihf ;;
	no-opencsd)	config_host && PERF_ARGS+=(CORESIGHT=) ;;
	new-opencsd)	config_host && config_new_opencsd ;;
	esac || exit

	# DEBUG=1 is the way to -O0. gcc can then be told to leave out -g again.
	PERF_ARGS+=(DEBUG=1 WERROR=1)
	# The tests start perf thousands of times, and this library is the slowest to load.
	[[ $name == arm* ]] || PERF_ARGS+=(LIBCAPSTONE_DLOPEN=1)
	[[ $name == *clang ]] || PERF_CFLAGS+=(-gtoggle)

	mapfile -t targets < <(perf_programs "$SRC")
	[ $# = 0 ] || mapfile -t targets < <(objects_for "$arch" "$@")
	# This one is run even in a quick check, so it is always linked.
	[[ $name != no-opencsd || $# = 0 ]] || targets=(perf)
	[ ${#targets[@]} -gt 0 ] || exit 0
	# perf's rule for a single object forgets this library's headers.
	[ -d "$out/libsymbol/include" ] || perf_make "$SRC" "$out" "$out/libsymbol/libsymbol.a" || exit
	perf_make "$SRC" "$out" --keep-going "${targets[@]/#/$out/}"
)
