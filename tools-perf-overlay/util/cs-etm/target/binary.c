// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <limits.h>
#include <string.h>

#include "binary.h"
#include "util/build-id.h"
#include "util/debug.h"
#include "util/dso.h"
#include "util/machine.h"
#include "util/path.h"
#include "util/symbol.h"
#include "util/vdso.h"

static const char *dso__remedy(struct dso *dso)
{
	if (dso__kernel(dso))
		return "Record with --kcore, or give the kernel's image with --vmlinux.";
	if (is_perf_pid_map_name(dso__long_name(dso)))
		return "Use 'perf inject --jit' for code that is generated at run time.";
	return "Unpack the traced system's 'perf archive' in ~/.debug, or use --symfs.";
}

static bool header__is_foreign(const Elf32_Ehdr *header)
{
	const u8 *bytes = (const u8 *)&header->e_machine;
	u16 machine = header->e_ident[EI_DATA] == ELFDATA2MSB ? bytes[0] << 8 | bytes[1] :
								bytes[1] << 8 | bytes[0];

	return !memcmp(header->e_ident, ELFMAG, SELFMAG) && machine != EM_AARCH64 &&
	       machine != EM_ARM;
}

static bool dso__check_build_id(struct dso *dso, struct machine *machine)
{
	char path[PATH_MAX], found[SBUILD_ID_SIZE] = "none", recorded[SBUILD_ID_SIZE];
	struct build_id id = { .size = 0 };

	/* perf checks the kernel's as it loads it, and /proc/kcore has none. */
	if (dso__kernel(dso) || !dso__has_build_id(dso) ||
	    dso__read_binary_type_filename(dso, dso__binary_type(dso), machine->root_dir, path,
					   sizeof(path)) ||
	    !is_regular_file(path))
		return true;

	if (filename__read_build_id(path, &id) > 0) {
		if (dso__build_id_equal(dso, &id))
			return true;
		build_id__snprintf(&id, found, sizeof(found));
	}
	build_id__snprintf(dso__bid(dso), recorded, sizeof(recorded));
	pr_warning("CS ETM: %s has build ID %s, but the code that was traced had %s. %s\n",
		   path, found, recorded, dso__remedy(dso));
	return false;
}

static bool dso__check(struct dso *dso, struct machine *machine)
{
	/* A vDSO's long name may be that of a temporary file. */
	const char *name = dso__is_vdso(dso) ? dso__short_name(dso) : dso__long_name(dso);
	Elf32_Ehdr header = { .e_type = ET_NONE };

	/* A perf map lists symbols: it is not the code. */
	if (is_perf_pid_map_name(dso__long_name(dso)) ||
	    dso__data_read_offset(dso, machine, 0, (u8 *)&header, sizeof(header)) <= 0) {
		pr_warning("CS ETM: cannot read the code of %s. %s\n", name, dso__remedy(dso));
		return false;
	}
	if (header__is_foreign(&header)) {
		pr_warning("CS ETM: cannot read the code of %s: the file here is not for Arm. %s\n",
			   name, dso__remedy(dso));
		return false;
	}
	return dso__check_build_id(dso, machine);
}

bool cs_etm_binary__usable(struct dso *dso, struct machine *machine)
{
	if (!dso__data_status_seen(dso, DSO_DATA_STATUS_SEEN_ITRACE) && !dso__check(dso, machine))
		dso__set_auxtrace_warned(dso);
	return !dso__auxtrace_warned(dso);
}
