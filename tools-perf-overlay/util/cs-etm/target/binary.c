// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <endian.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "binary.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/machine.h"
#include "util/map.h"
#include "util/namespaces.h"
#include "util/path.h"
#include "util/saved-kcore.h"
#include "util/symbol.h"
#include "util/vdso.h"

static const char *dso__remedy(struct dso *dso)
{
	if (dso__is_kmod(dso))
		return "Record with --kcore, or unpack the traced system's 'perf archive'.";
	if (dso__kernel(dso))
		return "Record with --kcore, or give the kernel's image with --vmlinux.";
	if (is_perf_pid_map_name(dso__long_name(dso)))
		return "Use 'perf inject --jit' for code that is generated at run time.";
	if (dso__is_vdso(dso) && !dso__has_build_id(dso))
		return "'perf record' did not save it.";
	if (dso__is_vdso(dso) && symbol_conf.symfs[0])
		return "Unpack the traced system's 'perf archive' in .debug under --symfs.";
	if (dso__is_vdso(dso))
		return "Unpack the traced system's 'perf archive' in ~/.debug.";
	return "Unpack the traced system's 'perf archive' in ~/.debug, or use --symfs.";
}

/* The fields that we read are in the same place in a 64-bit header. */
static u16 header__half(const Elf32_Ehdr *header, const Elf32_Half *field)
{
	if (memcmp(header->e_ident, ELFMAG, SELFMAG))
		return 0;
	return header->e_ident[EI_DATA] == ELFDATA2MSB ? be16toh(*field) : le16toh(*field);
}

/* Find the file that perf has opened for @dso's data, where perf looked for it. */
static bool dso__read_file_build_id(struct dso *dso, struct machine *machine, char *path,
				    size_t size, struct build_id *id)
{
	bool cached = dso__binary_type(dso) == DSO_BINARY_TYPE__BUILD_ID_CACHE;
	char *in_chroot = NULL;
	struct nscookie cookie;
	bool found;

	mutex_lock(dso__lock(dso));
	nsinfo__mountns_enter(cached ? NULL : dso__nsinfo(dso), &cookie);
	found = !dso__read_binary_type_filename(dso, dso__binary_type(dso), machine->root_dir,
						path, size);
	if (found && !is_regular_file(path) && dso__nsinfo(dso))
		in_chroot = dso__filename_with_chroot(dso, path);
	found = found && filename__read_build_id(in_chroot ?: path, id) > 0;
	nsinfo__mountns_exit(&cookie);
	mutex_unlock(dso__lock(dso));
	free(in_chroot);
	return found;
}

static bool dso__check_build_id(struct dso *dso, struct machine *machine)
{
	char path[PATH_MAX] = "", found[SBUILD_ID_SIZE] = "none", recorded[SBUILD_ID_SIZE];
	struct build_id id = { .size = 0 };

	if (!dso__has_build_id(dso))
		return true;

	if (dso__read_file_build_id(dso, machine, path, sizeof(path), &id)) {
		if (dso__build_id_equal(dso, &id))
			return true;
		build_id__snprintf(&id, found, sizeof(found));
	}
	build_id__snprintf(dso__bid(dso), recorded, sizeof(recorded));
	pr_warning("CS ETM: %s has build ID %s, but the code that was traced had %s. %s\n",
		   path, found, recorded, dso__remedy(dso));
	return false;
}

/* Most of such an image is right, so it is used. perf has checked its build ID. */
static void dso__warn_if_patched(struct dso *dso, struct machine *machine)
{
	char path[PATH_MAX];

	if (!machine__kernel_map(machine) ||
	    !RC_CHK_EQUAL(dso, map__dso(machine__kernel_map(machine))) ||
	    dso__read_binary_type_filename(dso, dso__binary_type(dso), machine->root_dir, path,
					   sizeof(path)))
		return;

	if (!strcmp(path, "/proc/kcore") || filename__has_section(path, ".altinstructions"))
		pr_warning("CS ETM: the kernel patches its own code, so %s differs from what ran, and some branches will be wrong. Record with --kcore, or unpack the traced system's 'perf archive'.\n",
			   path);
}

static bool dso__check(struct dso *dso, struct machine *machine)
{
	/* A vDSO's long name may be that of a temporary file. */
	const char *name = dso__is_vdso(dso) ? dso__short_name(dso) : dso__long_name(dso);
	Elf32_Ehdr header = { .e_type = ET_NONE };
	u16 e_machine;

	if (dso__in_saved_kcore(dso, machine))
		return true;

	/* A perf map lists symbols: it is not the code. */
	if (is_perf_pid_map_name(dso__long_name(dso)) ||
	    dso__data_read_offset(dso, machine, 0, (u8 *)&header, sizeof(header)) <= 0) {
		pr_warning("CS ETM: cannot read the code of %s. %s\n", name, dso__remedy(dso));
		return false;
	}

	e_machine = header__half(&header, &header.e_machine);
	if (e_machine != EM_NONE && e_machine != EM_AARCH64 && e_machine != EM_ARM) {
		pr_warning("CS ETM: cannot read the code of %s: the file here is not for Arm. %s\n",
			   name, dso__remedy(dso));
		return false;
	}
	if (!dso__kernel(dso))
		return dso__check_build_id(dso, machine);

	/* Each call in a module's file seems to call itself. */
	if (header__half(&header, &header.e_type) == ET_REL) {
		pr_warning("CS ETM: cannot read the code of %s: a module's file is not relocated. %s\n",
			   name, dso__remedy(dso));
		return false;
	}
	dso__warn_if_patched(dso, machine);
	return true;
}

bool cs_etm_binary__usable(struct dso *dso, struct machine *machine)
{
	if (!dso__data_status_seen(dso, DSO_DATA_STATUS_SEEN_ITRACE) && !dso__check(dso, machine))
		dso__set_auxtrace_warned(dso);
	return !dso__auxtrace_warned(dso);
}
