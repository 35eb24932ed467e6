// SPDX-License-Identifier: GPL-2.0
/* For comparing coverage with gcov's. Some of its lines, branches and functions never run. */

static int cover_never(int n)
{
	if (n & 1)
		return 3;
	return 4;
}

static int cover_steps(int n)
{
	int steps = 0;

	while (n != 1) {
		if (n % 2)
			n = 3 * n + 1;
		else
			n /= 2;
		steps++;
	}
	return steps;
}

int main(void)
{
	int sum = 0;

	for (int i = 1; i < 40; i++) {
		if (i % 3 && i % 5)
			sum += cover_steps(i);
		if (sum < 0)
			sum = cover_never(sum);
	}
	return !sum;
}
