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

# Two later commits edit util/new.c. The first edits one of upstream's files too.
edit_overlay_twice()
{
	make tree
	echo later | tee -a build/tree/tools/perf/util/{a,new}.c
	git -C build/tree commit -qam "perf c: Later" -m "Topic: three"
	sed -i 's/later/latest/' build/tree/tools/perf/util/new.c
	chmod +x build/tree/tools/perf/util/new.c
	git -C build/tree commit -qam "perf c: Latest" -m "Topic: four"
	make refresh
	cp patches/{two,three}/cover-letter.txt
	cp patches/{two,four}/cover-letter.txt
}

# text_history REPOSITORY: util/new.c's mode and text in each of the last three commits.
text_history()
{
	local n file=tools/perf/util/new.c

	for n in 2 1 0; do
		git -C "$1" ls-tree "HEAD~$n" "$file" | cut -c 4-6
		git -C "$1" show "HEAD~$n:$file"
	done | paste -sd ,
}

HISTORY='644,the new decoder,644,the new decoder,later,755,the new decoder,latest'

test_later_commits_can_edit_an_overlay_file()
{
	edit_overlay_twice
	[ "$(paste -sd , tools-perf-overlay/util/new.c)" = "the new decoder,latest" ]
	grep -qx -- -later patches/four/c-latest.patch
	make
	grep -q latest build/perf
	rm -rf build/tree
	make tree
	[ "$(text_history build/tree)" = "$HISTORY" ]
}

test_export_and_apply_give_each_patch_the_text_of_its_time()
{
	edit_overlay_twice
	commit_all ../linux
	make export
	git clone -q ../linux ../mailed
	git -C ../mailed am -q "$PWD"/build/export/{one,two,three,four}/000[1-9]*
	[ "$(text_history ../mailed)" = "$HISTORY" ]
	git clone -q ../linux ../part
	make apply LINUX=../part TOPIC=two
	[ "$(<../part/tools/perf/util/new.c)" = "the new decoder" ]
}

test_an_overlay_edit_under_a_later_diff_builds_but_is_not_mailed()
{
	edit_overlay_twice
	sed -i 's/latest/other/' tools-perf-overlay/util/new.c
	make 2>&1 | grep -zq 'warning: the overlay no longer.*four/c-latest.patch'
	grep -q other build/perf
	for target in tree export lint bisect-check; do
		fails_with 'error: the overlay no longer.*four/c-latest.patch' make "$target"
	done
}

test_a_diff_cannot_come_before_its_overlay_file()
{
	edit_overlay_twice
	sed -i -e '/^two/d' -e '$a two/third.patch' patches/series
	fails_with 'c-later.patch.*util/new.c, which no earlier patch adds' make
}

test_a_later_commit_cannot_remove_an_overlay_file()
{
	make tree
	rm build/tree/tools/perf/util/new.c
	commit_all build/tree
	fails_with 'removes.*which two/third.patch adds' make refresh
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
	edit_overlay_twice
	newer_linux util/a.c 's/^line 28$/upstream/'
	make rebase LINUX=../newer
	grep -qx 'LINUX_VERSION := 7.4' Kbuild.mk
	make LINUX=../newer
	grep -zq 'upstream.line 29.line 30 fixed' build/perf
	make tree
	[ "$(text_history build/tree)" = "$HISTORY" ]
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
