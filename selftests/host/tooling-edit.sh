#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make tree, make refresh and make rebase.

# shellcheck source=selftests/lib/fake-project.sh
. "$(dirname "$0")/../lib/fake-project.sh"

# amend COMMIT: fold build/tree's changes into it.
amend()
{
	git -C build/tree commit -qa --fixup "$1"
	GIT_SEQUENCE_EDITOR=: git -C build/tree rebase -qi --autosquash base
}

changes()
{
	git status --short -uall | paste -sd ,
}

test_a_round_trip_changes_no_byte()
{
	make tree
	git -C build/tree rebase -q --force-rebase base
	make refresh tree refresh
	[ -z "$(changes)" ]
}

test_only_the_edited_patch_is_written()
{
	make tree
	sed -i 's/^line 5 fixed/&\nadded/' build/tree/tools/perf/util/a.c
	amend HEAD~2
	make refresh perf
	[ "$(changes)" = " M patches/one/first.patch" ]
	grep -q added build/perf
}

test_new_commits_become_patches_and_overlay_files()
{
	make tree
	install -D -m 755 /dev/null build/tree/tools/perf/tests/t.sh
	echo glue >build/tree/tools/perf/tests/Build
	commit_all build/tree "perf test: Add a test"
	git -C build/tree rm -q tools/perf/util/a.c
	git -C build/tree commit -qm "perf c: Drop it" -m "Topic: three"
	make refresh
	[ -x tools-perf-overlay/tests/t.sh ]
	grep -qx 'Overlay: tests/t.sh' patches/two/test-add-a-test.patch
	grep -qx '+glue' patches/two/test-add-a-test.patch
	grep -qx 'Delete: tools/perf/util/a.c' patches/three/c-drop-it.patch
	not grep -q 'Topic\|line 5' patches/three/c-drop-it.patch
	tree=$(git -C build/tree rev-parse 'HEAD^{tree}')
	make tree
	[ "$(git -C build/tree rev-parse 'HEAD^{tree}')" = "$tree" ]
}

test_debians_ignore_rule_hides_no_new_file()
{
	printf '%s\n' '*.o' '/*' '!/debian/' >../linux/.gitignore
	make tree
	touch build/tree/tools/perf/util/more.{c,o}
	[ "$(git -C build/tree status --short)" = "?? tools/perf/util/more.c" ]
}

test_reordering_and_dropping_keep_the_series_comments()
{
	make tree
	GIT_SEQUENCE_EDITOR="sed -i -e '1{h;d}' -e 2G -e 3d" git -C build/tree rebase -qi base
	make refresh
	[ "$(paste -sd , patches/series)" = \
	  "# one: a topic,one/second.patch,one/first.patch,,# two: more" ]
	[ ! -e patches/two/third.patch ]
	[ ! -e tools-perf-overlay/util/new.c ]
}

test_work_in_the_tree_is_not_lost()
{
	make tree
	echo mine >>build/tree/tools/perf/util/a.c
	fails_with 'uncommitted.*util/a.c' make tree
	fails_with 'uncommitted' make refresh
	commit_all build/tree
	fails_with 'commits that are not in patches/' make tree
	fails_with 'commits that are not in patches/' make rebase LINUX=../linux
	make clean
	grep -q mine build/tree/tools/perf/util/a.c
}

test_work_in_the_overlay_is_not_lost()
{
	make tree
	echo here >>tools-perf-overlay/util/new.c
	echo there >>build/tree/tools/perf/util/a.c
	amend HEAD~1
	make refresh
	grep -q here tools-perf-overlay/util/new.c

	echo there >>build/tree/tools/perf/util/new.c
	amend HEAD
	before=$(git diff)
	fails_with 'changed both.*util/new.c' make refresh
	[ "$(git diff)" = "$before" ]
}

test_an_overlay_file_is_edited_in_the_commit_that_adds_it()
{
	make tree
	echo later >>build/tree/tools/perf/util/new.c
	git -C build/tree commit -qam "perf c: Later"
	fails_with 'c-later.patch changes.*util/new.c, which two/third.patch adds.*--fixup' make refresh
	[ -z "$(changes)" ]

	git -C build/tree reset -q HEAD~1
	amend HEAD
	make refresh
	[ "$(changes)" = " M tools-perf-overlay/util/new.c" ]
}

test_a_patch_cannot_have_a_diff_for_an_overlay_file()
{
	local file=tools/perf/util/new.c target

	echo two/later.patch >>patches/series
	printf '%s\n' "diff --git a/$file b/$file" "--- a/$file" "+++ b/$file" '@@ -1 +1,2 @@' \
		' the new decoder' '+later' | fake_patch two/later.patch "perf b: Edit it"
	for target in perf tree export lint bisect-check; do
		fails_with "later.patch: has a diff for the overlay file $file" make "$target"
	done

	printf '%s\n' "diff --git a/$file b/$file.old" "rename from $file" "rename to $file.old" |
		fake_patch two/later.patch "perf b: Rename it"
	fails_with "later.patch: has a diff for the overlay file $file;" make
}

test_a_later_commit_cannot_remove_an_overlay_file()
{
	make tree
	rm build/tree/tools/perf/util/new.c
	commit_all build/tree
	fails_with 'changes.*which two/third.patch adds' make refresh
	[ -z "$(changes)" ]
	echo 'Delete: tools/perf/util/new.c' | fake_patch two/gone.patch "perf b: Remove it"
	echo two/gone.patch >>patches/series
	fails_with 'util/new.c, which is an overlay file' make
}

newer_linux()
{
	cp -a ../linux ../newer
	sed -i 's/^PATCHLEVEL.*/PATCHLEVEL = 4/' ../newer/Makefile
	sed -i "$2" "../newer/tools/perf/$1"
}

test_rebase_carries_the_series()
{
	newer_linux util/a.c 's/^line 28$/upstream/'
	make rebase LINUX=../newer
	grep -qx 'LINUX_VERSION := 7.4' Kbuild.mk
	make LINUX=../newer
	grep -zq 'upstream.line 29.line 30 fixed' build/perf
	grep -q 'the new decoder' build/perf
}

test_rebase_drops_a_patch_that_the_base_has()
{
	newer_linux util/a.c 's/^line 5$/& fixed/'
	make rebase LINUX=../newer 2>../said
	grep -q 'DROP *one/first.patch: the new base has it' ../said
	[ "$(grep -c DROP ../said)" = 1 ]
	[ ! -e patches/one/first.patch ]
	not grep -q first patches/series
	make LINUX=../newer
	grep -zq 'line 5 fixed.*line 30 fixed' build/perf
}

test_rebase_drops_a_patch_that_is_marked_as_needless()
{
	sed -i '/^---$/a Needless: 7.4' patches/one/first.patch
	sed -i '/^---$/a Needless: 7.10' patches/one/second.patch
	newer_linux util/a.c 's/^line 5$/& mended otherwise/; s/^line 28$/upstream/'
	sed -i -e 's/^SUBLEVEL.*/SUBLEVEL = 0/' -e 's/^EXTRAVERSION.*/& -rc1/' ../newer/Makefile
	fails_with 'one/first.patch conflicts' make rebase LINUX=../newer
	git -C build/tree rebase --abort

	sed -i 's/ -rc1//' ../newer/Makefile
	make rebase LINUX=../newer 2>../said
	grep -q 'DROP *one/first.patch: .*needless since Linux 7.4' ../said
	[ ! -e patches/one/first.patch ]
	# This one was written afresh, and keeps its mark.
	grep -qx ' upstream' patches/one/second.patch
	grep -qx 'Needless: 7.10' patches/one/second.patch
}

test_a_release_is_built_without_a_patch_that_it_does_not_need()
{
	sed -i '/^---$/a Needless: 7.3.11' patches/one/first.patch
	newer_linux util/a.c 's/^line 5$/& mended otherwise/'
	sed -i -e 's/^PATCHLEVEL.*/PATCHLEVEL = 3/' -e 's/^SUBLEVEL.*/SUBLEVEL = 9/' ../newer/Makefile
	fails_with 'one/first.patch does not apply' make LINUX=../newer

	sed -i 's/^SUBLEVEL.*/SUBLEVEL = 11/' ../newer/Makefile
	make LINUX=../newer
	grep -zq 'line 5 mended otherwise.*line 30 fixed' build/perf
}

test_a_topic_that_is_all_upstream_is_no_longer_needed()
{
	echo one >patches/two/needs
	newer_linux util/a.c 's/^line \(5\|30\)$/& fixed/'
	make rebase LINUX=../newer
	make export LINUX=../newer
	not grep -qi prerequisite build/export/two/0000-cover-letter.patch
}

test_rebase_stops_at_a_conflict_and_can_go_on()
{
	newer_linux util/a.c 's/^line 30$/upstream/'
	fails_with 'one/second.patch conflicts.*util/a.c.*rebase --continue' make rebase LINUX=../newer
	[ -z "$(changes)" ]
	fails_with 'part way through' make refresh
	sed -i '/^[<=>]\{7\}/d' build/tree/tools/perf/util/a.c
	git -C build/tree add -u
	GIT_EDITOR=: git -C build/tree rebase --continue
	make refresh perf LINUX=../newer
	grep -zq 'upstream.line 30 fixed' build/perf
}

test_rebase_lists_changes_to_replaced_files()
{
	newer_linux util/old.c 's/$/, mended/'
	fails_with 'files that the series replaces.*util/old.c' make rebase LINUX=../newer
	grep -q '^+the old decoder, mended' build/rebase/replaced.diff
}

run_cases
