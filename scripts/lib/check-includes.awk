# SPDX-License-Identifier: GPL-2.0
# Print each #include of an overlay file that crosses the decoder's layers.

BEGIN {
	# Beside its own files, libc and tools/lib, a folder may include these.
	# "perf" is any header of perf's. Files in no folder may include anything.
	may["base"]   = "util/arm-insn.h util/array.h util/cs-etm.h util/debug.h " \
			"util/hashmap.h util/int-hash.h util/util.h"
	may["decode"] = "base/ util/color.h " may["base"]
	may["input"]  = "base/ decode/ util/data.h " may["base"]
	may["target"] = "base/ perf"
	may["time"]   = "base/ decode/ input/ target/ util/tsc.h " may["base"]
	may["output"] = "base/ target/ time/ perf"
	may["run"]    = "base/ decode/ input/ target/ time/ output/ intake.h sideband.h perf"
	library_user  = "decode/opencsd/"

	overlay = "tools-perf-overlay/"
	decoder = "util/cs-etm/"
}

function complain(text)
{
	print FILENAME ":" FNR ": " text
}

function starts(text, prefix)
{
	return index(text, prefix) == 1
}

# Where the compiler finds a header, from tools/perf/. Empty if it is not perf's.
function resolve(name, quoted,    path, line)
{
	if (starts(name, "util/"))
		return name
	if (!quoted)
		return ""
	path = file
	sub(/[^\/]*$/, name, path)
	if (!starts(name, "../") && (getline line < (overlay path)) < 0)
		path = "util/" name
	while (sub(/[^\/.]+\/\.\.\//, "", path))
		;
	return path
}

FNR == 1 {
	file = substr(FILENAME, length(overlay) + 1)
	if (!starts(file, decoder))
		exit
	folder = split(file, parts, "/") > 3 ? parts[3] : ""
	if (folder != "" && !(folder in may)) {
		complain(folder "/ is not in the table in scripts/lib/check-includes.awk")
		exit
	}
}

/^[ \t]*#[ \t]*include/ && match($0, /["<][^">]+/) {
	name = substr($0, RSTART + 1, RLENGTH - 1)
	quoted = substr($0, RSTART, 1) == "\""
	if (!quoted && starts(name, "opencsd/") && !starts(file, decoder library_user))
		complain("only " library_user " may include OpenCSD's headers")

	path = resolve(name, quoted)
	if (folder == "" || path == "" || starts(path, decoder folder "/"))
		next
	allowed = " " may[folder] " "
	if (starts(path, decoder)) {
		path = substr(path, length(decoder) + 1)
		sub(/\/.*/, "/", path)
	} else if (index(allowed, " perf ")) {
		next
	}
	if (!index(allowed, " " path " "))
		complain(folder "/ may not include " path)
}
