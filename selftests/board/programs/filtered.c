// SPDX-License-Identifier: GPL-2.0
/*
 * filtered [-s] COMMAND...: run it with a socket as file 7. Each write to that runs an
 * eBPF program of two functions. With -s, each system call runs a seccomp filter too.
 */
#include <err.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FILTERED_FD 7
#define NR_CHECKS 64

/* The kernel would not run a filter that looked only at the call's number. */
static void confine(void)
{
	struct sock_filter checks[NR_CHECKS] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
	};
	struct sock_fprog filter = { NR_CHECKS, checks };

	for (int i = 1; i < NR_CHECKS - 1; i++)
		checks[i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, -i,
							 NR_CHECKS - 2 - i, 0);
	checks[NR_CHECKS - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(EXIT_FAILURE, "cannot set seccomp up");
}

int main(int argc, char **argv)
{
	static const struct bpf_insn drop[] = {
		{ .code = BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 2 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = 0 },
		{ .code = BPF_JMP | BPF_EXIT },

		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_ktime_get_ns },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_prandom_u32 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr attr = {
		.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
		.insn_cnt = sizeof(drop) / sizeof(*drop),
	};
	int program, ends[2];

	if (argc > 1 && !strcmp(argv[1], "-s")) {
		confine();
		argv++;
	}
	if (!argv[1])
		errx(EXIT_FAILURE, "no command");

	attr.insns = (unsigned long)drop;
	attr.license = (unsigned long)"GPL";
	program = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr));
	if (program < 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) ||
	    setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &program, sizeof(program)) ||
	    dup2(ends[0], FILTERED_FD) < 0)
		err(EXIT_FAILURE, "cannot set the filter up");

	execvp(argv[1], argv + 1);
	err(EXIT_FAILURE, "%s", argv[1]);
}
