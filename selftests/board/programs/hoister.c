// SPDX-License-Identifier: GPL-2.0
/* An optimizer moves parts of the lines that never run to where they do. */

#include "compiler.h"

int total;

noinline int watched(int value, int limit)
{
	if (value > limit) {
		total = value;	/* never */
		limit = value;	/* never */
	}
	return total;
}

noinline int unused(int value)
{
	return 3 * value;	/* never */
}

int main(int argc, char **argv)
{
	int sum = 0;

	for (int i = 0; i < 7; i++)
		sum += watched(i, 100 * argc);
	return sum;
}
