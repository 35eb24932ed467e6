# SPDX-License-Identifier: GPL-2.0
# awk -v room=N -f ends-of-phases.awk DUE DECODED
# Each line of DUE is a phase and an address. Fail unless DECODED is the end of each
# phase in turn and nothing else, with all of the phase or at least N lines of it.

function ends_phase(from, to,    i)
{
	for (i = from; i <= to; i++) {
		if (decoded[used + 1 + i - from] != due[i])
			return 0
	}
	return 1
}

# An address such as 4001e0 would be compared as a number.
FILENAME == ARGV[1] { due[NR] = $2 ""; last[$1] = NR; phases = $1; next }
{ decoded[++total] = $1 "" }

END {
	first = 1
	for (phase = 1; phase <= phases; phase++) {
		if (!(phase in last))
			continue
		for (from = first; !ends_phase(from, last[phase]); from++)
			;
		kept = last[phase] + 1 - from
		if (from > first && kept < room) {
			printf "# phase %d has %d of its %d samples, from line %d\n",
			       phase, kept, last[phase] + 1 - first, used + 1
			exit 1
		}
		used += kept
		first = last[phase] + 1
	}
	if (!used || used != total) {
		printf "# %d samples were decoded, of which %d are right\n", total, used
		exit 1
	}
}
