/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BOARD_HYPERVISOR_H
#define BOARD_HYPERVISOR_H

/* The linker gives the bounds of the guest's code. Its kernel reads @count. */
extern char __start_guest_kernel[], __stop_guest_kernel[];
extern char __start_guest_user[], __stop_guest_user[];
extern char count[];

#endif /* BOARD_HYPERVISOR_H */
