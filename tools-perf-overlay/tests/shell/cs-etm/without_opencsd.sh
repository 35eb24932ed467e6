#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# cs-etm: a perf with no OpenCSD decodes A64, and says what else needs it

here=$(realpath "$(dirname "$0")")
# shellcheck source=../lib/cs_etm_scenario.sh
. "$here/../lib/cs_etm_scenario.sh"

sim_setup
if sim_has libopencsd; then
	echo "Skip: perf was built with OpenCSD"
	exit 2
fi

for file in "$here"/without_opencsd/*.scn; do
	while read -ra options; do
		sim_record cs_etm_scenario "$file" . "${options[@]}" &&
			scenario_check "$file" < /dev/null
		sim_result $? "$(basename "$file" .scn) ${options[*]}"
	done < <(scenario_variants "$file")
done
sim_exit
