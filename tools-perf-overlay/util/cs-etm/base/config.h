/* SPDX-License-Identifier: GPL-2.0 */
/* How one trace unit was set up: all that a decoder needs to know about it. */
#ifndef __PERF_CS_ETM_CONFIG_H
#define __PERF_CS_ETM_CONFIG_H

#include <linux/types.h>
#include <stdbool.h>

enum cs_etm_protocol {
	CS_ETM_PROTOCOL_ETMV3,
	CS_ETM_PROTOCOL_PTM,
	CS_ETM_PROTOCOL_ETMV4,
	CS_ETM_PROTOCOL_ETE,
};

/* A register that the recording does not hold is zero. */
struct cs_etm_config {
	enum cs_etm_protocol protocol;
	int cpu;
	/* ETMTRACEIDR or TRCTRACEIDR: a guess by perf, which HW_ID overrides. */
	u32 traceidr;
	/* ETMv3 and PTM */
	u32 etmcr;
	u32 etmccer;
	u32 etmidr;
	/* ETMv4 and ETE */
	u32 trcconfigr;
	u32 trcidr0;
	u32 trcidr1;
	u32 trcidr2;
	u32 trcidr8;
	u32 trcauthstatus;
	u32 trcdevarch;
	/* 1 if timestamps come from the counter that the kernel's clock uses. */
	u32 ts_source;
	/* The user has asked for guests to be decoded. */
	bool wants_guests;
};

/* ETE is a superset of the ETMv4 packet protocol. */
static inline bool cs_etm_config__is_v4(const struct cs_etm_config *config)
{
	return config->protocol >= CS_ETM_PROTOCOL_ETMV4;
}

/* A kernel at EL2 keeps the thread's ID in CONTEXTIDR_EL2, which is traced as the VMID. */
static inline bool cs_etm_config__kernel_at_el2(const struct cs_etm_config *config)
{
	const u32 vmid = 1 << 7, vmidopt = 1 << 15;

	return config->trcconfigr & (vmid | vmidopt);
}

/* Whether WFI, WFE and their like take an atom, as branches do: TRCIDR2.WFXMODE. */
static inline bool cs_etm_config__traces_wfx(const struct cs_etm_config *config)
{
	bool has_field = config->protocol == CS_ETM_PROTOCOL_ETE ||
			 ((config->trcidr1 >> 4) & 0xff) >= 0x43;

	return has_field && config->trcidr2 >> 31;
}

#endif /* __PERF_CS_ETM_CONFIG_H */
