// SPDX-License-Identifier: GPL-2.0
/*
 * Serves many requests, and then dies of SIGSEGV.
 *
 * crasher null: by storing through a null pointer, in the second instruction of store().
 * crasher wild: by returning to WILD_ADDRESS, as after its stack was smashed.
 */
#include <stdlib.h>
#include <string.h>

#include "compiler.h"

#define REQUESTS	20000
#define WILD_ADDRESS	0x414141414141UL

static int slot;

static noinline int *find_slot(int key)
{
	keep(key);
	return key < REQUESTS ? &slot : NULL;
}

static noinline void store(int *where)
{
	asm volatile("nop; str wzr, [%0]" : : "r"(where) : "memory");
}

static noinline void smash(void)
{
	asm volatile("mov x30, %0; ret" : : "r"(WILD_ADDRESS));
}

static noinline void handle_request(int key, int wild)
{
	int *where = find_slot(key);

	if (!where && wild)
		smash();
	store(where);
	keep(key);
}

static noinline void serve(int wild)
{
	for (int key = 0; key <= REQUESTS; key++)
		handle_request(key, wild);
}

int main(int argc, char **argv)
{
	if (argc == 2)
		serve(!strcmp(argv[1], "wild"));
	return EXIT_FAILURE;
}
