# SPDX-License-Identifier: GPL-2.0
# Read the patch files. Print "error TEXT" for each broken rule, and
# "unnamed FILE" for each overlay file that belongs to no patch.

function error(text)
{
	print "error " FILENAME ": " text
}

# Whether a name in a "diff --git" line is that of an overlay file.
function in_overlay(name)
{
	return sub(/^[ab]\/tools\/perf\//, "", name) && name in exists
}

BEGIN {
	while ((getline line < overlay) > 0) {
		sub(/^[^\t]*\ttools\/perf\//, "", line)
		exists[line]
	}
}

FNR == 1 {
	part = "message"
	unfinished[FILENAME]
	if ($0 !~ /^Subject: ./)
		error("the first line is not 'Subject: ...'")
	else if ($0 in subject)
		error("has the same subject as " subject[$0])
	subject[$0] = FILENAME
}

part == "message" && /^---$/ {
	part = "fields"
	delete unfinished[FILENAME]
	next
}

part != "message" && /^diff --git / {
	part = "diff"
	if (in_overlay($3) || in_overlay($4))
		error("has a diff for the overlay file " substr(in_overlay($3) ? $3 : $4, 3) \
		      "; make that change in tools-perf-overlay/ instead")
}

part == "fields" && $1 == "Delete:" && $2 ~ /^tools\/perf\// {
	if (substr($2, length("tools/perf/") + 1) in owner)
		error("deletes " $2 ", which is an overlay file")
}

part == "fields" && $1 == "Overlay:" && NF == 2 {
	if (!($2 in exists))
		error("names tools-perf-overlay/" $2 ", which does not exist")
	else if ($2 in owner)
		error("names " $2 ", which belongs to " owner[$2])
	owner[$2] = FILENAME
	next
}

part == "fields" && $1 == "Test:" && NF == 2 {
	if (!($2 in exists))
		error("names the test tools-perf-overlay/" $2 ", which does not exist")
	next
}

part == "fields" && $1 == "Needless:" && NF == 2 && $2 ~ /^[0-9]+\.[0-9]+(\.[0-9]+)?$/ {
	next
}

part == "fields" && NF && !($1 == "Delete:" && NF == 2) {
	error("line " FNR " is not 'Overlay: FILE', 'Delete: FILE', 'Test: FILE', " \
	      "'Needless: VERSION' or 'diff --git'")
	part = "diff"
}

END {
	for (file in unfinished)
		print "error " file ": no '---' line ends the message"
	for (file in exists)
		if (!(file in owner))
			print "unnamed " file
}
