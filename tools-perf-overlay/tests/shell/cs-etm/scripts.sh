#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: perf's Python scripts

here=$(dirname "$0")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
if ! sim_has libpython; then
	echo "Skip: perf was built without Python"
	exit 2
fi
PERF_EXEC_PATH=$(realpath "$here/../../..")
python_scripts=$PERF_EXEC_PATH/scripts/python
export PERF_EXEC_PATH python_scripts PYTHONDONTWRITEBYTECODE=1
scenario_each scenario_check "$here"/scripts/*.scn
sim_exit
