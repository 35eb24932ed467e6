/* SPDX-License-Identifier: GPL-2.0 */
/* What the files in this folder share: setting up the library, and serving it code. */
#ifndef __PERF_CS_ETM_OPENCSD_TREE_H
#define __PERF_CS_ETM_OPENCSD_TREE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "../opencsd.h"

/**
 * struct cs_etm_tree - a decode tree for one trace unit
 * @handle: the library's own decode tree
 * @view: where it reads code
 * @tag: the tag of the address space whose code it has cached
 * @a64: whether that code is A64
 * @budget: how many more bytes it may read before it next reports a range
 */
struct cs_etm_tree {
	dcd_tree_handle_t handle;
	struct cs_etm_view *view;
	u64 tag;
	bool a64;
	size_t budget;
};

/* Add a component with OCSD_CREATE_FLG_* @flags to @handle. False, having said why, on failure. */
bool cs_etm_tree__add_unit(dcd_tree_handle_t handle, const struct cs_etm_config *config,
			   u8 trace_id, int flags);

/* Set up a tree that gives its elements to @on_element. False, having said why, on failure. */
bool cs_etm_tree__init(struct cs_etm_tree *tree, const struct cs_etm_config *config,
		       struct cs_etm_view *view, FnTraceElemIn on_element);
void cs_etm_tree__exit(struct cs_etm_tree *tree);

/* Empty the library's cache, if the code is no longer what it was. Fails with -ENOMEM. */
int cs_etm_tree__refresh(struct cs_etm_tree *tree, bool a64);

/* Give the library @len bytes. Returns how many it took before any fatal error. */
size_t cs_etm_tree__feed(struct cs_etm_tree *tree, const u8 *data, size_t len, bool *fatal);
void cs_etm_tree__reset(struct cs_etm_tree *tree);

/* Describe a range element, but for whether its branch was taken. */
void cs_etm_tree__get_run(struct cs_etm_tree *tree, const ocsd_generic_trace_elem *element,
			  struct cs_etm_run *run);

#endif /* __PERF_CS_ETM_OPENCSD_TREE_H */
