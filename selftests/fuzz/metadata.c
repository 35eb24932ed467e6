// SPDX-License-Identifier: GPL-2.0
/* The metadata reader. Input: the private words of an AUXTRACE_INFO record. */
#include "fuzz.h"
#include "util/cs-etm/input/topology.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	u64 *words = fuzz__copy(data, round_down(len, sizeof(u64)));
	struct cs_etm_metadata metadata;
	struct cs_etm_topology topology;
	static FILE *dump;

	dump = dump ?: fopen("/dev/null", "w");
	if (!cs_etm_metadata__read(&metadata, words, len / sizeof(u64), len & 1 ? dump : NULL)) {
		/* Whatever is accepted must be fit for the next stage. */
		REQUIRE(metadata.nr_configs > 0);
		REQUIRE(!cs_etm_topology__init(&topology, &metadata));
		for (int i = 0; i < metadata.nr_configs; i++) {
			const struct cs_etm_config *config = &metadata.configs[i];
			struct perf_cpu cpu = { .cpu = config->cpu };

			REQUIRE(config->cpu >= 0 && config->cpu <= CS_ETM_MAX_CPU);
			REQUIRE(config->protocol <= CS_ETM_PROTOCOL_ETE);
			REQUIRE(cs_etm_topology__unit(&topology, cpu)->config == config);
		}
		cs_etm_topology__exit(&topology);
		cs_etm_metadata__exit(&metadata);
	}
	free(words);
	return 0;
}
