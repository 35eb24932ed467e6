// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: hypervisor [ROUNDS COUNT]
 * Run a virtual machine, with a rest after each round, and print how many
 * microseconds each of those took. In a round, the guest's kernel starts user code
 * that counts down. That code is at the address of this program's own copy of it.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "compiler.h"
#include "hypervisor.h"

/* The guest has no MMU, and starts at 0. It stops by a store to where it has no memory. */
#define MEMORY_SIZE	0x800000

asm(".section guest_kernel, \"ax\"\n"
"	msr	vbar_el1, xzr\n"
"1:	ldr	x0, count\n"
"	ldr	x1, 2f\n"
"	msr	elr_el1, x1\n"
"	mov	x1, #0x3c0\n"
"	msr	spsr_el1, x1\n"
"	eret\n"
"	.balign	8\n"
"2:	.quad	only_in_guest\n"
"	.global	count\n"
"count:	.quad	0\n"
"	.org	0x400\n"
"	mov	x0, #0x1000000\n"
"	str	w0, [x0]\n"
"	b	1b\n"
"	.section guest_user, \"ax\"\n"
"	.type	only_in_guest, %function\n"
"only_in_guest:\n"
"	subs	x0, x0, #1\n"
"	b.ne	only_in_guest\n"
"	svc	#0\n"
"	.size	only_in_guest, . - only_in_guest\n"
"	.text\n");

static int ask(int fd, unsigned long request, void *arg)
{
	int ret = ioctl(fd, request, arg);

	if (ret < 0)
		err(1, "KVM request %#lx", request);
	return ret;
}

static void *map(size_t size, int flags, int fd)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static noinline void run_guest(int cpu, const struct kvm_run *run)
{
	ask(cpu, KVM_RUN, NULL);
	if (run->exit_reason != KVM_EXIT_MMIO)
		errx(1, "the guest stopped for reason %u", run->exit_reason);
}

static noinline void rest(void)
{
	if (usleep(20000))
		err(1, "usleep");
}

int main(int argc, char **argv)
{
	char *memory = map(MEMORY_SIZE, MAP_ANONYMOUS, -1);
	struct kvm_userspace_memory_region region = {
		.memory_size = MEMORY_SIZE,
		.userspace_addr = (unsigned long)memory,
	};
	int kvm = open("/dev/kvm", O_RDWR);
	int vm = ask(kvm, KVM_CREATE_VM, NULL);
	int cpu = ask(vm, KVM_CREATE_VCPU, NULL);
	struct kvm_run *run = map(sizeof(*run), 0, cpu);
	struct kvm_vcpu_init init;

	memcpy(memory, __start_guest_kernel, __stop_guest_kernel - __start_guest_kernel);
	memcpy(memory + (size_t)__start_guest_user, __start_guest_user,
	       __stop_guest_user - __start_guest_user);
	*(uint64_t *)(memory + (count - __start_guest_kernel)) = argc > 2 ? atol(argv[2]) : 0x20000;
	ask(vm, KVM_SET_USER_MEMORY_REGION, &region);
	ask(vm, KVM_ARM_PREFERRED_TARGET, &init);
	ask(cpu, KVM_ARM_VCPU_INIT, &init);

	for (int rounds = argc > 2 ? atoi(argv[1]) : 1; rounds; rounds--) {
		long start = now(), middle;

		run_guest(cpu, run);
		middle = now();
		rest();
		printf("%ld %ld\n", middle - start, now() - middle);
	}
}
