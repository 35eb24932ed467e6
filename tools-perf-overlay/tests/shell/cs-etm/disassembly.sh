#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: disassembly with Capstone

here=$(dirname "$0")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
if ! sim_has libcapstone; then
	echo "Skip: perf was built without Capstone"
	exit 2
fi
scenario_each scenario_check "$here"/disassembly/*.scn
sim_exit
