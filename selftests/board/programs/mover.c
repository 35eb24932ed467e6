// SPDX-License-Identifier: GPL-2.0
/*
 * Moves a page of libm to anonymous memory, as is done for huge pages, and prints how often it
 * then calls cbrt() there. It has libm only by way of another library.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CALLS 137

int main(void)
{
	double (*root)(double x) = dlsym(RTLD_DEFAULT, "cbrt");
	size_t size = getpagesize();
	char *page = (char *)((uintptr_t)root & -size), *copy = malloc(size);

	memcpy(copy, page, size);
	if (mmap(page, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
		return 1;
	memcpy(page, copy, size);
	if (mprotect(page, size, PROT_READ | PROT_EXEC))
		return 1;
	__builtin___clear_cache(page, page + size);

	for (int i = 0; i < CALLS; i++)
		root(i);
	printf("%d\n", CALLS);
	return 0;
}
