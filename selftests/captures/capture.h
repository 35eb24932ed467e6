/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a capture in Arm's "debug and trace snapshot" format: a folder of .ini files and dumps. */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "util/cs-etm/base/code.h"
#include "util/cs-etm/base/config.h"

#define CAPTURE_MAX_DUMPS	512
#define CAPTURE_MAX_SOURCES	16

struct capture_dump {
	u64 address;
	const u8 *bytes;
	size_t size;
};

/* One trace unit, and the memory of the core that it traced. */
struct capture_source {
	struct cs_etm_config config;
	struct cs_etm_code code;
	struct capture_dump dumps[CAPTURE_MAX_DUMPS];
	int nr_dumps;
	/* The image ID of the first dump. */
	u32 first_id;
};

/* One trace buffer, and the units that wrote to it. */
struct capture {
	const u8 *trace;
	size_t size;
	bool formatted;
	struct capture_source sources[CAPTURE_MAX_SOURCES];
	int nr_sources;
};

/* Exits with 2, having said why, if a file is missing or the format is not one that perf meets. */
void capture__load(struct capture *capture, const char *dir, const char *buffer_name);

#endif /* CAPTURE_H */
