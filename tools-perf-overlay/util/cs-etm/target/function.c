// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include <string.h>

#include "eh-frame.h"
#include "function.h"
#include "util/map.h"
#include "util/symbol.h"

#define NR_ANSWERS	4096

/* The function at @offset in an image starts @into bytes before that, if it is @known. */
struct answer {
	u64 offset;
	u32 image_id;
	u32 into : 30;
	u32 known : 1;
	u32 sets_context : 1;
};

struct cs_etm_functions {
	struct answer answers[NR_ANSWERS];
};

struct cs_etm_functions *cs_etm_functions__new(void)
{
	return zalloc(sizeof(struct cs_etm_functions));
}

static bool symbol__sets_context(const struct symbol *symbol)
{
	const char *name = symbol->name + strspn(symbol->name, "_");
	const char *suffix = strchrnul(name, '@');

	/* A dynamic symbol may have its version after the name. */
	return strcmp(suffix, "@plt") && suffix - name <= (int)strlen("swapcontext") &&
	       (strstarts(name, "setcontext") || strstarts(name, "swapcontext"));
}

static void answer__find(struct answer *answer, struct cs_etm_images *images)
{
	const struct cs_etm_source *source = cs_etm_images__source(images, answer->image_id);
	u64 start, offset = source->file_offset + answer->offset;
	const struct symbol *symbol = map__find_symbol(source->map, offset);
	struct dso *dso = map__dso(source->map);

	if (symbol) {
		start = symbol->start;
		answer->sets_context = symbol__sets_context(symbol);
	} else if (dso__kernel(dso) ||
		   !cs_etm_eh_frame__function(images->pages, dso, source->machine, offset,
					      &start)) {
		return;
	}
	answer->into = offset - start;
	answer->known = answer->into == offset - start;
}

struct cs_etm_function cs_etm_functions__find(struct cs_etm_functions *functions,
					      struct cs_etm_memory *memory,
					      const struct cs_etm_place *place, u64 addr)
{
	const struct cs_etm_image *image = cs_etm_memory__image(memory, place, addr);
	struct answer *answer = &functions->answers[(addr >> 2 ^ addr >> 14) % NR_ANSWERS];

	if (!image)
		return (struct cs_etm_function){ .start = 0 };

	if (answer->image_id != image->id || answer->offset != addr - image->start) {
		*answer = (struct answer){ .offset = addr - image->start, .image_id = image->id };
		answer__find(answer, memory->images);
	}
	return (struct cs_etm_function){
		.start = answer->known ? addr - answer->into : 0,
		.sets_context = answer->sets_context,
	};
}
