# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2030,SC2031 # the subshells are there to confine variables
# From patch files and the overlay to commits in the store.
# Needs source.sh and a scratch directory.

# Where patches/ and tools-perf-overlay/ are read from.
RECORD=$TOP

# The patches in order, as topic/name.patch.
series_list()
{
	awk '{ sub(/#.*/, "") } NF { print $1 }' "$RECORD/patches/series"
}

# The topics in order.
series_topics()
{
	series_list | cut -d / -f 1 | uniq
}

# The topics that must be in before this one, in order: those in its file
# "needs" and what they need in turn, or with no such file all that come before it.
topic_needs()
{
	local file=$RECORD/patches/$1/needs earlier topic wanted=

	earlier=$(series_topics | sed "/^$1\$/,\$d")
	if [ ! -f "$file" ]; then
		[ -z "$earlier" ] || echo "$earlier"
		return
	fi
	for topic in $(<"$file"); do
		# A topic that is all upstream has left only its folder.
		grep -qxF -- "$topic" <<<"$earlier" ||
			{ [ -d "$RECORD/patches/$topic" ] && [ -z "$(topic_patches "$topic")" ]; } ||
			die "patches/$1/needs names '$topic', which is not an earlier topic"
		wanted+=" $topic $(topic_needs "$topic" | xargs) " || return
	done
	for topic in $earlier; do
		[[ $wanted != *" $topic "* ]] || echo "$topic"
	done
}

# The patches of these topics, in order.
topic_patches()
{
	series_list | awk -F / -v topics=" $* " 'index(topics, " " $1 " ")'
}

patch_subject()
{
	sed -n '1s/^Subject: *//p' "$RECORD/patches/$1"
}

patch_message()
{
	sed -e '/^---$/,$d' -e '1s/^Subject: *//' "$RECORD/patches/$1"
}

# patch_field PATCH Overlay|Delete|Test|Needless
patch_field()
{
	awk -v key="$2:" '/^diff --git /  { exit }
			  seen && $1 == key { print $2 }
			  /^---$/	  { seen = 1 }' "$RECORD/patches/$1"
}

# Every overlay file as a line for `git update-index --index-info`.
overlay_entries()
(
	cd "$RECORD/tools-perf-overlay" 2>/dev/null || exit 0
	find . -type f ! -name '*~' ! -name '.*.sw?' ! -name '*.pyc' ! -name '*.orig' \
		\( -perm -u+x -printf '100755 %P\n' -o -printf '100644 %P\n' \) |
		sort -k 2 >"$SCRATCH/overlay.list"
	cut -d ' ' -f 2- "$SCRATCH/overlay.list" | store hash-object -w --no-filters --stdin-paths |
		paste - "$SCRATCH/overlay.list" |
		sed -E 's|^([^\t]*)\t([0-9]*) |\2 \1\ttools/perf/|'
)

# Check what can be checked without a tree. An overlay file that no patch names
# is reported with the given function: die or warn.
check_series()
{
	local unnamed=$1 patch problems files=()

	for patch in $(series_list); do
		[ -f "$RECORD/patches/$patch" ] ||
			die "patches/series lists $patch, which does not exist"
		files+=("patches/$patch")
	done
	overlay_entries >"$SCRATCH/overlay"
	problems=$(cd "$RECORD" && awk -f "$TOP/scripts/lib/check-series.awk" \
		   -v overlay="$SCRATCH/overlay" "${files[@]}" </dev/null)
	if grep -q '^error ' <<<"$problems"; then
		die "the series is inconsistent" "$(sed -n 's/^error //p' <<<"$problems")"
	fi
	[ -z "$problems" ] || "$unnamed" "no patch has an 'Overlay:' line for" \
		"$(cut -d ' ' -f 2- <<<"$problems" | paste -sd ' ')"
}

# is_needless PATCH VERSION. A release candidate may come before the change that makes it so.
is_needless()
{
	local since

	since=$(patch_field "$1" Needless)
	[[ -n $since && $2 != "$since".0-rc* ]] && printf '%s\n' "$since" "$2" | sort -CV
}

# apply_patch PATCH: to the index that GIT_INDEX_FILE names. A hunk may leave out the
# context that differs between releases.
apply_patch()
{
	local patch=$1 errors path

	if grep -q '^diff --git ' "$RECORD/patches/$patch" &&
	   ! errors=$(sed -n '/^diff --git /,$p' "$RECORD/patches/$patch" |
		      store apply --cached --unidiff-zero --whitespace=nowarn 2>&1); then
		die "patches/$patch does not apply" "$errors"
	fi
	for path in $(patch_field "$patch" Delete); do
		[ -n "$(store ls-files -- "$path")" ] ||
			die "patches/$patch deletes $path, which is not in the tree"
		printf '0 %040d\t%s\n' 0 "$path"
	done >"$SCRATCH/entries"
	patch_field "$patch" Overlay | sed 's|^|tools/perf/|' >"$SCRATCH/paths"
	if [ -s "$SCRATCH/paths" ]; then
		path=$(store ls-files | grep -xFf "$SCRATCH/paths" || true)
		[ -z "$path" ] || die "patches/$patch adds a file that the tree already has" "$path"
		awk -F '\t' 'NR == FNR { want[$0]; next } $2 in want' \
			"$SCRATCH/paths" "$SCRATCH/overlay" >>"$SCRATCH/entries"
	fi
	[ ! -s "$SCRATCH/entries" ] || store update-index --index-info <"$SCRATCH/entries"
}

# commit_patches BASE [PATCH...]: one commit per patch that BASE needs (default: of the whole series).
# Prints the last, and leaves "commit patch" lines in $SCRATCH/commits.
commit_patches()
(
	commit=$1
	shift
	# shellcheck disable=SC2046
	[ $# -gt 0 ] || set -- $(series_list)
	export GIT_INDEX_FILE=$SCRATCH/assemble.index
	store read-tree "$commit"
	: >"$SCRATCH/commits"
	store show "$commit:Makefile" >"$SCRATCH/Makefile"
	version=$(linux_version "$SCRATCH")
	for patch; do
		! is_needless "$patch" "$version" || continue
		apply_patch "$patch"
		commit=$(patch_message "$patch" | store_commit "$(store write-tree)" -p "$commit")
		echo "$commit $patch" >>"$SCRATCH/commits"
	done
	echo "$commit"
)

# assemble BASE [PATCH...]: the same, but check the series first if that is not yet done.
assemble()
(
	[ -f "$SCRATCH/overlay" ] || check_series die
	commit_patches "$@"
)

# require_base_version DIR NAME: of another version, also say which patch is
# the first to miss.
require_base_version()
{
	local version base

	version=$(linux_version "$1")
	[[ $version != "$LINUX_VERSION".* ]] || return 0
	base=$(import_base "$1")
	assemble "$base" >/dev/null || true
	die "$2 is Linux $version, but the series is for $LINUX_VERSION" \
	    "'make rebase LINUX=...' carries the series to another version."
}

# The tree to build: the series, with the overlay as it is now. The patches are
# applied again only when one of them, or the base, has changed.
current_tree()
(
	check_series warn
	key=$({ store rev-parse refs/heads/base
		series_list | (cd "$RECORD/patches" && xargs -r sha1sum); } | sha1sum | cut -c 1-40)
	if ! store show-ref -q --verify "refs/applied/$key"; then
		say APPLY "$(series_list | wc -l) patches"
		commit=$(commit_patches refs/heads/base)
		store update-ref "refs/applied/$key" "$commit"
	fi
	export GIT_INDEX_FILE=$SCRATCH/current.index
	store read-tree "refs/applied/$key"
	store update-index --index-info <"$SCRATCH/overlay"
	store write-tree
)

# checkout_tree TREE DIR: touch only the files that differ, so that make
# rebuilds no more than it must. DIR/out, where objects go, is left alone.
checkout_tree()
(
	export GIT_INDEX_FILE=$2/.index
	mkdir -p "$2"
	cd "$2" || exit
	rm -f .index.lock
	store --work-tree=. update-index -q --refresh || true
	if ! store --work-tree=. diff-files --quiet --diff-filter=M; then
		saved=$(mktemp "$2-edits-XXXX.diff")
		store --work-tree=. diff-files -p --diff-filter=M >"$saved"
		warn "${2#"$TOP"/} is generated; edits made there were moved to ${saved#"$TOP"/}"
	fi
	store --work-tree=. read-tree --reset -u "$1"
)
