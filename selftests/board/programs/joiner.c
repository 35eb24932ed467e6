// SPDX-License-Identifier: GPL-2.0
/* A call returns to where a branch also leads, so only the return shows the edge between them. */

static unsigned int total;

static void add(unsigned int n)
{
	total += n;
}

int main(void)
{
	for (unsigned int i = 0; i < 1000; i++) {
		if (total % 5 != i % 3)
			add(i);
		total ^= i;
	}
	return 0;
}
