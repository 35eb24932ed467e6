// SPDX-License-Identifier: GPL-2.0
/* Start plugin/stack-witness.c on this CPU. */
#include "bare.h"

int main(int argc __always_unused, char **argv __always_unused)
{
	asm volatile("hint #0x7c");
	return 0;
}
