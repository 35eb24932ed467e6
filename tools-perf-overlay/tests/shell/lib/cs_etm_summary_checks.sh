#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks of perf script --call-summary.

# call_summary [ARG...]: each function, its calls and cut calls, and any times in whole ms.
call_summary()
{
	perf script --call-summary "$@" | awk '!/^#/ {
		line = $(NF - 1) " " $1 " " $2
		for (i = 3; NF > 4 && i <= 5; i++)
			line = line " " int($i / 1000 + 0.5) ($i ~ /\+/ ? "+" : "")
		print line
	}'
}
