#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Checks of perf script --call-explain.

# call_causes FUNCTION [ARG...]: the sentences about its longest call.
call_causes()
{
	perf script --call-explain="$1" "${@:2}" | sed -n '/^Slow call 1 /,/^$/{ /^ /p }'
}
