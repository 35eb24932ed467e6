// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"
#include "qemu.h"

#define RAM_BASE		0x40000000	/* of QEMU's "virt" machine */
#define NSEC_PER_SEC		1000000000ULL

#define DESCRIPTOR_VALID	1
#define DESCRIPTOR_TABLE	2
#define DESCRIPTOR_ADDRESS	0xfffffffff000ULL

static const char * const register_names[GUEST_NR_REGISTERS] = {
	[GUEST_PC] = "pc",
	[GUEST_X0] = "x0",
	[GUEST_X1] = "x1",
	[GUEST_FP] = "x29",
	[GUEST_CONTEXTIDR] = "CONTEXTIDR_EL1",
	[GUEST_ELR] = "ELR_EL1",
	[GUEST_ESR] = "ESR_EL1",
	[GUEST_TTBR1] = "TTBR1_EL1",
	[GUEST_VBAR] = "VBAR",
};

static __thread struct qemu_plugin_register *handles[GUEST_NR_REGISTERS];
static __thread struct qemu_array *bytes;

static uint8_t *ram;
static uint64_t ram_size;

static atomic_ulong counter_frequency;
static atomic_long counter_offset = INT64_MIN;

void guest__fatal(const char *why)
{
	fprintf(stderr, "board plugin: %s\n", why);
	_exit(EXIT_FAILURE);
}

FILE *guest__open_log(int argc, char **argv)
{
	FILE *file;

	if (argc != 1 || strncmp(argv[0], "log=", 4))
		guest__fatal("a witness needs log=FILE");
	file = fopen(argv[0] + 4, "w");
	if (!file)
		guest__fatal("a witness cannot write its log");
	return file;
}

void guest__init_cpu(uint64_t plugin_id, unsigned int cpu)
{
	const struct qemu_array *list = qemu_plugin_get_registers();
	const struct qemu_register_info *info = list->data;

	for (int reg = 0; reg < GUEST_NR_REGISTERS; reg++) {
		unsigned int i = 0;

		while (i < list->len && strcmp(info[i].name, register_names[reg]))
			i++;
		if (i == list->len)
			guest__fatal("this QEMU does not offer a register that is needed");
		handles[reg] = info[i].handle;
	}
	bytes = g_byte_array_new();
}

uint64_t guest__register(enum guest_register reg)
{
	uint64_t wide;
	uint32_t narrow;

	bytes->len = 0;
	if (qemu_plugin_read_register(handles[reg], bytes) == sizeof(wide)) {
		memcpy(&wide, bytes->data, sizeof(wide));
		return wide;
	}
	memcpy(&narrow, bytes->data, sizeof(narrow));
	return narrow;
}

bool guest__read(uint64_t addr, void *to, size_t len)
{
	if (!qemu_plugin_read_memory_vaddr(addr, bytes, len))
		return false;
	memcpy(to, bytes->data, len);
	return true;
}

/* The interface has no call that writes memory, but QEMU's mapping of it has a name. */
static void find_ram(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && !ram && fgets(line, sizeof(line), maps)) {
		char *end;

		if (!strstr(line, "memfd:memory-backend-memfd"))
			continue;
		ram = (uint8_t *)strtoul(line, &end, 16);
		ram_size = strtoul(end + 1, NULL, 16) - (uintptr_t)ram;
	}
	if (!ram)
		guest__fatal("the guest's memory is not a memory-backend-memfd");
	fclose(maps);
}

void *guest__physical(uint64_t addr, uint64_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	uint64_t offset = addr - RAM_BASE;

	pthread_once(&once, find_ram);
	if (offset >= ram_size || size > ram_size - offset)
		guest__fatal("a device was pointed outside memory");
	return ram + offset;
}

/* 4 KiB pages and 48-bit addresses, as in kernel.config. */
void *guest__kernel_page(uint64_t addr)
{
	uint64_t descriptor = guest__register(GUEST_TTBR1);
	unsigned int shift = 48;

	do {
		const uint64_t *table = guest__physical(descriptor & DESCRIPTOR_ADDRESS,
							GUEST_PAGE_SIZE);

		shift -= 9;
		descriptor = table[(addr >> shift) % 512];
		if (!(descriptor & DESCRIPTOR_VALID))
			guest__fatal("a device was pointed at an unmapped page");
	} while (shift > 12 && (descriptor & DESCRIPTOR_TABLE));

	addr %= 1ULL << shift;
	return guest__physical((descriptor | addr) & DESCRIPTOR_ADDRESS, GUEST_PAGE_SIZE);
}

static uint64_t host_ticks(void)
{
	uint64_t frequency = counter_frequency;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * frequency + now.tv_nsec * frequency / NSEC_PER_SEC;
}

/* The guest read @counter a moment ago, so the largest offset seen is the truest. */
void guest__calibrate_counter(uint64_t counter, uint64_t frequency)
{
	int64_t offset, known = counter_offset;

	counter_frequency = frequency;
	offset = counter - host_ticks();
	while (offset > known && !atomic_compare_exchange_weak(&counter_offset, &known, offset))
		;
}

uint64_t guest__counter(void)
{
	return host_ticks() + counter_offset;
}
