# SPDX-License-Identifier: GPL-2.0
# Every target. The work is done in scripts/, which read make's variables from
# the environment.

# The base: its version, the release that is fetched, and the Debian suite that has it.
LINUX_VERSION := 7.3
LINUX_RELEASE := 7.3.8
LINUX_SUITE := trixie-backports
# Debian's stable release and its kernel, which the board can boot too.
STABLE_VERSION := 6.12
STABLE_SUITE := trixie

# Each step runs its own parallel build.
.NOTPARALLEL:
.SUFFIXES:
MAKEFLAGS += --no-print-directory

# A "##" line is a line of `make help`.

## Building (LINUX=checkout or tarball, instead of Debian's source; JOBS=N)
##   perf            build/perf: perf with the series (the default)
##   stock           build/perf-stock: the same without it
##   perf-VARIANT    build/perf-VARIANT: asan, tsan, arm64 or arm64-stock
##   source          only get Linux, as build/linux
##   clean           remove what was built, but for build/linux and build/tree
.PHONY: perf stock source clean FORCE

perf:
	@scripts/build-perf

stock:
	@scripts/build-perf stock

perf-%: FORCE
	@scripts/build-perf $*

source:
	@scripts/get-source

clean:
	@[ ! -d build ] || find build/ -mindepth 1 -maxdepth 1 ! -name linux ! -name linux.origin \
		! -name store.git ! -name tree ! -name rebase -exec rm -rf {} +

##
## Trying and testing
##   demo            record a snapshot on the emulated board, and decode it
##   check           every test
##   check-host      the tests that need no board (TESTS=perf, or script files)
##   lint            checkpatch, shellcheck and sparse (FILES=files or directories)
##   board           build the board
##   bench           measure speed and memory beside stock perf
##   fuzz            run the fuzzers
##   check-captures  decode hardware captures (CAPTURES=directory)
.PHONY: demo check check-host lint board bench fuzz check-captures

demo: perf stock board
	@scripts/demo

check: perf stock perf-asan perf-tsan board
	@scripts/board-build $(STABLE_VERSION)
	@selftests/run perf asan tsan host board

check-host: perf stock
	@selftests/run $(or $(TESTS),perf host)

lint:
	@scripts/lint $(FILES)

board:
	@scripts/board-build

bench: perf stock
	@selftests/bench/run

fuzz: perf
	@selftests/fuzz/run

check-captures: perf stock
	@selftests/captures/run "$${CAPTURES:?name the directory with CAPTURES=}"

##
## Working on the series
##   tree            build/tree: the series as a git branch, to edit
##   refresh         write that branch back to patches/ and the overlay
##   rebase          carry the series to the base that LINUX= names
##   apply           commit it on a new branch of the checkout LINUX= (BRANCH=, TOPIC=)
##   export          write it to build/export/ as mail (TOPIC=, V=2, SIGNOFF=1)
##   bisect-check    build and test at every patch (TOPIC=, FROM=), then the next two
##   check-topics    build and test each topic on only those that it needs (TOPIC=)
##   check-builds    build with other compilers, CPUs and libraries (BUILDS=, QUICK=1)
.PHONY: tree refresh rebase apply export bisect-check check-topics check-builds

tree refresh rebase apply:
	@scripts/$@

# VERSION= is understood too, but only here: many environments set it.
ifeq ($(origin VERSION),command line)
export V := $(VERSION)
endif

export:
	@scripts/export

bisect-check:
	@scripts/bisect-check patches $(if $(TOPIC)$(FROM),,topics builds)

check-topics:
	@scripts/bisect-check topics

check-builds:
	@scripts/bisect-check builds

##
## Installing
##   install         a full-featured perf under PREFIX=/usr/local (DESTDIR=)
##   uninstall       remove it again
##   deb             packages in build/deb/ for this host and arm64 (or DEB_ARCH=)
##   check-install   test a fresh clone, an install and both packages
.PHONY: install uninstall deb check-install

install uninstall deb:
	@scripts/$@

check-install: deb board
	@selftests/run $(patsubst %,selftests/install/%.sh,clone prefix package package-on-board)

.PHONY: help
help:
	@sed -n 's/^## \{0,1\}//p' Kbuild.mk
