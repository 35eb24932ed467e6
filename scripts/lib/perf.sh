# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The ways to configure perf. Each config_*() installs what it needs, and adds
# to PERF_ARGS (for perf's make), PERF_CFLAGS and PERF_LDFLAGS. Needs series.sh.

PERF_ARGS=(CORESIGHT=1 NO_RUST=1 NO_SHELLCHECK=1)
PERF_CFLAGS=()
PERF_LDFLAGS=()

need_build_tools()
{
	"$TOP/scripts/need-packages" make gcc g++ libc6-dev flex bison pkg-config "$@"
}

need_host_libraries()
{
	need_build_tools libelf-dev libdw-dev zlib1g-dev liblzma-dev libbz2-dev libzstd-dev \
		libtraceevent-dev libopencsd-dev libcapstone-dev
}

# Leave out what no test uses, so that installing a library rebuilds nothing.
config_minimal()
{
	PERF_ARGS+=(NO_JEVENTS=1 BUILD_BPF_SKEL=0 NO_SLANG=1 NO_LIBNUMA=1 NO_LIBPFM4=1
		    NO_BABELTRACE2=1 NO_LIBDEBUGINFOD=1 NO_SDT=1 NO_LIBLLVM=1 NO_JVMTI=1
		    NO_PERF_READ_VDSO32=1 NO_PERF_READ_VDSOX32=1)
}

# The system's Python, not whichever comes first on PATH.
config_python()
{
	"$TOP/scripts/need-packages" python3-dev
	[ ! -x /usr/bin/python3-config ] ||
		PERF_ARGS+=(PYTHON=/usr/bin/python3 PYTHON_CONFIG=/usr/bin/python3-config)
}

config_host()
{
	need_host_libraries
	config_minimal
	config_python
}

config_asan()
{
	local sanitize=('-fsanitize=address,undefined' -fno-sanitize-recover=address)

	need_host_libraries
	config_minimal
	PERF_ARGS+=(NO_LIBPYTHON=1 DEBUG=1 WERROR=0)
	PERF_CFLAGS+=("${sanitize[@]}" -Og)
	# As shared libraries, only one of the two heeds log_path.
	PERF_LDFLAGS+=("${sanitize[@]}" -static-libasan -static-libubsan)
	# A dlfilter then finds the sanitizers in perf itself.
	PERF_LDFLAGS+=(-rdynamic)
}

config_tsan()
{
	need_host_libraries
	config_minimal
	PERF_ARGS+=(NO_LIBPYTHON=1 DEBUG=1 WERROR=0)
	PERF_CFLAGS+=(-fsanitize=thread -Og)
	PERF_LDFLAGS+=(-fsanitize=thread)
}

# config_cross DEBIAN_ARCH KERNEL_ARCH TRIPLET [SYSROOT_PACKAGE...]
config_cross()
{
	local root=$BUILD/sysroot-$1 triplet=$3

	if [ "$(dpkg --print-architecture)" = "$1" ]; then
		need_build_tools
	else
		need_build_tools "gcc-$triplet" "g++-$triplet"
	fi
	"$TOP/scripts/sysroot" "$1" "${@:4}"
	PERF_ARGS+=(ARCH="$2" CROSS_COMPILE="$triplet-" PKG_CONFIG=pkg-config)
	PERF_CFLAGS+=(--sysroot="$root")
	PERF_LDFLAGS+=(--sysroot="$root" -L"$root/usr/lib/$triplet" -L"$root/lib/$triplet"
		       "-Wl,-rpath-link,$root/usr/lib/$triplet:$root/lib/$triplet")
	export PKG_CONFIG_SYSROOT_DIR=$root
	export PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig:$root/usr/share/pkgconfig
}

config_arm64()
{
	config_cross arm64 arm64 aarch64-linux-gnu
	config_minimal
	PERF_ARGS+=(NO_LIBPYTHON=1)
	# Without Python there is no -fPIC, and gcc inlines functions that a CoreSight test looks for.
	PERF_ARGS+=(CFLAGS_context_switch_loop.o=-fno-inline)
	PERF_CFLAGS+=(-g1)
}

# What users install: whatever this host can build, and at least Python, libdw,
# the TUI, the event tables and the manual.
config_full_host()
{
	need_host_libraries
	need_build_tools libslang2-dev libnuma-dev asciidoctor
	config_python
	PERF_ARGS+=(USE_ASCIIDOCTOR=1 WERROR=0 LANG_BINDINGS=)
}

# The packages that the cross-built perf needs when it runs.
ARM64_DEPENDS=(libc6 libgcc-s1 libstdc++6 zlib1g liblzma5 libzstd1 libtraceevent1 libopencsd1
	       libslang2 libnuma1 "${CROSS_LIBRARIES[@]}" "lib$CROSS_PYTHON")

config_full_arm64()
{
	local include=$BUILD/sysroot-arm64/usr/include

	config_cross arm64 arm64 aarch64-linux-gnu "${ARM64_DEPENDS[@]}" libslang2-dev libnuma-dev \
		"lib$CROSS_PYTHON"-{dev,minimal,stdlib} libexpat1 libcrypt-dev
	need_build_tools asciidoctor
	config_python
	PERF_ARGS+=(USE_ASCIIDOCTOR=1 WERROR=0 LANG_BINDINGS= BUILD_BPF_SKEL=0 NO_LIBLLVM=1 NO_JVMTI=1
		    PYTHON_EMBED_CCOPTS="-I$include/$CROSS_PYTHON" PYTHON_EMBED_LDOPTS="-l$CROSS_PYTHON")
}

# perf_make SRC OUT ARG...: perf's own make. Variables that were meant for ours
# do not reach it.
perf_make()
{
	mkdir -p "$2"
	# For those who use ccache: this option alone keeps trees from sharing objects.
	CCACHE_IGNOREOPTIONS='-Wp,-MT,*' \
	env -u DESTDIR -u PREFIX -u VERSION -u V -u O -u DEBUG -u FORCE -u FILES -u LINUX \
		make -C "$1/tools/perf" -f Makefile.perf --no-print-directory -j"$JOBS" O="$2" \
		"${PERF_ARGS[@]}" EXTRA_CFLAGS="${PERF_CFLAGS[*]}" LDFLAGS="${PERF_LDFLAGS[*]}" "${@:3}"
}

# perf_build NAME SRC OUT ARG...: the same, with a log. A failure shows all of
# it but the progress lines, since in a parallel build the error is seldom last.
perf_build()
{
	local log=$BUILD/log/$1.log

	mkdir -p "$BUILD/log"
	say BUILD "$1 (log: ${log#"$TOP"/})"
	perf_make "${@:2}" >"$log" 2>&1 && return
	grep -Ev '^  [A-Z_]+ |^\.\.\. |^Auto-detecting|^$|^Makefile.config:[0-9]+: [^*]' "$log" |
		grep -Ev '^make.*(is up to date|Waiting for unfinished|\] Error [0-9])' >&2 || true
	die "$1 failed to build; the whole log is ${log#"$TOP"/}"
}

# prepare_source stock|series: bring SRC up to date, and keep it so until the
# script ends. SOURCE_ID changes whenever its content does.
prepare_source()
{
	local tree version

	version=$(linux_version "$BUILD/linux")
	if [ "$1" = stock ]; then
		lock src-stock
		SRC=$BUILD/src-stock
		tree=$(store rev-parse 'refs/heads/base^{tree}')
	else
		lock src
		SRC=$BUILD/src
		tree=$(current_tree)
		version+=-$SERIES_NAME
	fi
	checkout_tree "$tree" "$SRC"
	set_perf_version "$SRC" "$version"
	SOURCE_ID=$tree
}

# once STAMP COMMAND...: unless it has succeeded on this source with these
# options. Even with nothing to do, perf's make takes seconds.
once()
{
	local inputs="$SOURCE_ID ${PERF_ARGS[*]} ${PERF_CFLAGS[*]} ${PERF_LDFLAGS[*]}"

	[ "$(cat "$1" 2>/dev/null)" != "$inputs" ] || return 0
	rm -f "$1"
	"${@:2}"
	echo "$inputs" >"$1"
}

# set_perf_version SRC VERSION: what `perf version` prints.
set_perf_version()
{
	write_if_changed "$1/PERF-VERSION-FILE" "#define PERF_VERSION \"$2\""
}

# perf_programs SOURCE: what the tests run, relative to the object directory.
perf_programs()
{
	local filter

	echo perf
	for filter in "$1"/tools/perf/dlfilters/*.c; do
		[ ! -e "$filter" ] || echo "dlfilters/$(basename "$filter" .c).so"
	done
}
