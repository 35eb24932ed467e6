// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <inttypes.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include <stdlib.h>
#include <string.h>

#include "metadata.h"
#include "util/cs-etm.h"
#include "util/debug.h"

#define ETMIDR_PTM_BITS	0x300
#define VALUE_COLUMN	31

enum style {
	HEX,
	DECIMAL,
	/* Scripts may compare dumps, so even the white space has to stay. */
	HEX_NO_TABS,
	DECIMAL_NO_TABS,
};

struct param {
	const char *name;
	size_t offset;
	enum style style;
};

#define PARAM(name, member, style) { name, offsetof(struct cs_etm_config, member), style }

static const struct param etmv3_params[] = {
	PARAM("ETMCR", etmcr, HEX),
	PARAM("ETMTRACEIDR", traceidr, HEX),
	PARAM("ETMCCER", etmccer, HEX),
	PARAM("ETMIDR", etmidr, HEX),
};

static const struct param etmv4_params[] = {
	PARAM("TRCCONFIGR", trcconfigr, HEX),
	PARAM("TRCTRACEIDR", traceidr, HEX),
	PARAM("TRCIDR0", trcidr0, HEX),
	PARAM("TRCIDR1", trcidr1, HEX),
	PARAM("TRCIDR2", trcidr2, HEX),
	PARAM("TRCIDR8", trcidr8, HEX),
	PARAM("TRCAUTHSTATUS", trcauthstatus, HEX),
	PARAM("TS_SOURCE", ts_source, DECIMAL),
};

static const struct param ete_params[] = {
	PARAM("TRCCONFIGR", trcconfigr, HEX),
	PARAM("TRCTRACEIDR", traceidr, HEX),
	PARAM("TRCIDR0", trcidr0, HEX),
	PARAM("TRCIDR1", trcidr1, HEX),
	PARAM("TRCIDR2", trcidr2, HEX),
	PARAM("TRCIDR8", trcidr8, HEX),
	PARAM("TRCAUTHSTATUS", trcauthstatus, HEX),
	PARAM("TRCDEVARCH", trcdevarch, HEX_NO_TABS),
	PARAM("TS_SOURCE", ts_source, DECIMAL_NO_TABS),
};

/* @nr_v0_params is zero for a kind of block that version 0 did not have. */
static const struct block_kind {
	u64 magic;
	enum cs_etm_protocol protocol;
	const struct param *params;
	size_t nr_params;
	size_t nr_v0_params;
} block_kinds[] = {
	{ __perf_cs_etmv3_magic, CS_ETM_PROTOCOL_ETMV3, etmv3_params, ARRAY_SIZE(etmv3_params),
	  CS_ETM_NR_TRC_PARAMS_V0 },
	{ __perf_cs_etmv4_magic, CS_ETM_PROTOCOL_ETMV4, etmv4_params, ARRAY_SIZE(etmv4_params),
	  CS_ETMV4_NR_TRC_PARAMS_V0 },
	{ __perf_cs_ete_magic, CS_ETM_PROTOCOL_ETE, ete_params, ARRAY_SIZE(ete_params), 0 },
};

struct reader {
	const u64 *words;
	size_t left;
	u64 version;
	FILE *dump;
};

#define bad_field(fmt, ...) (pr_err("CS ETM: bad metadata: " fmt "\n", ##__VA_ARGS__), -EINVAL)

static void print_word(FILE *dump, const char *name, enum style style, u64 value)
{
	int column = strlen(name);

	fprintf(dump, "\t%s", name);
	if (style == HEX || style == DECIMAL) {
		for (; column < round_down(VALUE_COLUMN, 8); column = round_down(column, 8) + 8)
			fputc('\t', dump);
	}
	fprintf(dump, "%*s", VALUE_COLUMN - column, "");
	if (style == DECIMAL || style == DECIMAL_NO_TABS)
		fprintf(dump, "%" PRId64 "\n", (s64)value);
	else
		fprintf(dump, "%" PRIx64 "\n", value);
}

/* The caller has checked that there is a word left. */
static u64 reader__take(struct reader *reader, const char *name, enum style style)
{
	if (reader->dump)
		print_word(reader->dump, name, style, *reader->words);
	reader->left--;
	return *reader->words++;
}

static const struct block_kind *reader__block_kind(const struct reader *reader)
{
	for (size_t i = 0; i < ARRAY_SIZE(block_kinds); i++) {
		if (block_kinds[i].magic == *reader->words &&
		    (reader->version || block_kinds[i].nr_v0_params))
			return &block_kinds[i];
	}
	return NULL;
}

static void reader__params(struct reader *reader, const struct block_kind *kind, size_t nr,
			   struct cs_etm_config *config)
{
	for (size_t i = 0; i < nr; i++) {
		char name[48];

		if (i < kind->nr_params) {
			const struct param *param = &kind->params[i];
			u32 value = reader__take(reader, param->name, param->style);

			memcpy((u8 *)config + param->offset, &value, sizeof(value));
		} else {
			/* Written by a newer perf. */
			snprintf(name, sizeof(name), "Unknown parameter [%zu]",
				 i + CS_ETM_COMMON_BLK_MAX_V1);
			reader__take(reader, name, HEX);
		}
	}
}

static int reader__block(struct reader *reader, int block, struct cs_etm_config *config)
{
	size_t nr_common = reader->version ? CS_ETM_COMMON_BLK_MAX_V1 : CS_ETM_NR_TRC_PARAMS;
	const struct block_kind *kind;
	u64 cpu, nr_params;

	if (reader->left < nr_common)
		return bad_field("no block %d: num cpus or an NR_TRC_PARAMS is too large",
				 block);

	kind = reader__block_kind(reader);
	if (!kind)
		return bad_field("unknown Magic number %#" PRIx64 " in block %d: %s",
				 reader__take(reader, "Magic number Unknown", HEX), block,
				 "the file may be from a newer perf");

	reader__take(reader, "Magic number", HEX);
	cpu = reader__take(reader, "CPU", DECIMAL);
	if (cpu > CS_ETM_MAX_CPU)
		return bad_field("CPU %" PRIu64 " in block %d is above the limit of %d",
				 cpu, block, CS_ETM_MAX_CPU);

	nr_params = reader->version ? reader__take(reader, "NR_TRC_PARAMS", HEX) :
				      kind->nr_v0_params;
	if (nr_params > reader->left)
		return bad_field("NR_TRC_PARAMS of CPU %d is %" PRIu64 ", with %zu words left",
				 (int)cpu, nr_params, reader->left);

	reader__params(reader, kind, nr_params, config);
	config->cpu = cpu;
	config->protocol = kind->protocol;
	if ((config->etmidr & ETMIDR_PTM_BITS) == ETMIDR_PTM_BITS)
		config->protocol = CS_ETM_PROTOCOL_PTM;
	return 0;
}

static int reader__blocks(struct reader *reader, struct cs_etm_metadata *metadata)
{
	struct cs_etm_config *configs = metadata->configs;

	for (int i = 0; i < metadata->nr_configs; i++) {
		int err = reader__block(reader, i, &configs[i]);

		if (err)
			return err;
		for (int j = 0; j < i; j++) {
			if (configs[j].cpu == configs[i].cpu)
				return bad_field("CPU %d has two blocks", configs[i].cpu);
		}
	}
	if (reader->left)
		return bad_field("%zu words over: num cpus or an NR_TRC_PARAMS is too small",
				 reader->left);
	return 0;
}

int cs_etm_metadata__read(struct cs_etm_metadata *metadata, const u64 *words, size_t nr_words,
			  FILE *dump)
{
	struct reader reader = { .words = words, .left = nr_words, .dump = dump };
	u64 type_and_cpus;
	u32 nr_cpus;
	int err;

	memset(metadata, 0, sizeof(*metadata));
	if (nr_words < CS_HEADER_VERSION_MAX)
		return bad_field("%zu words are too few for the header", nr_words);

	reader.version = reader__take(&reader, "Header version", HEX);
	if (reader.version > CS_HEADER_CURRENT_VERSION)
		return bad_field("Header version is %" PRIu64 ", and this perf reads up to %d",
				 reader.version, CS_HEADER_CURRENT_VERSION);

	type_and_cpus = reader__take(&reader, "PMU type/num cpus", HEX);
	metadata->pmu_type = type_and_cpus >> 32;
	metadata->snapshot = reader__take(&reader, "Snapshot", HEX);

	nr_cpus = (u32)type_and_cpus;
	if (!nr_cpus || nr_cpus > reader.left)
		return bad_field("num cpus is %u, with %zu words left", nr_cpus, reader.left);

	metadata->nr_configs = nr_cpus;
	metadata->configs = calloc(nr_cpus, sizeof(*metadata->configs));
	if (!metadata->configs)
		return -ENOMEM;

	err = reader__blocks(&reader, metadata);
	if (err)
		cs_etm_metadata__exit(metadata);
	return err;
}

void cs_etm_metadata__exit(struct cs_etm_metadata *metadata)
{
	zfree(&metadata->configs);
	metadata->nr_configs = 0;
}
