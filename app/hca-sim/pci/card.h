/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The adapter as a PCI card in a QEMU guest, with one function for each port. This is all that the
 * launcher needs of it. The card has no thread: it works only inside these calls.
 *
 * QEMU needs one vCPU, RAM from one shared memfd, and for each socket of card_open() one of:
 *
 *	-device x-pci-proxy-dev,id=hcaN,fd=FD
 *	-chardev socket,id=qtest-socket,fd=FD -object qtest,id=qtest,chardev=qtest-socket,log=none
 */

#ifndef HCA_SIM_PCI_CARD_H
#define HCA_SIM_PCI_CARD_H

#include <poll.h>

#include "wire/wire.h"

/* How many descriptors of its own the caller of card_poll() may have. */
#define CARD_MAX_OTHER_FDS 16

/* What went wrong in a run. The card has printed each finding on stderr. */
struct card_findings {
	/* Objects and pages that a driver left behind when it gave a function up. */
	unsigned int leaks;
	unsigned int broken_rules;
	/* Commands that the firmware refused, other than by an injected fault. */
	unsigned int refusals;
	/* The card could not do its part, or QEMU did not keep to its protocol. */
	unsigned int errors;
};

/* The first option among the settings that the card cannot honour, such as "--lockstep", or NULL.
 */
const char *card_unsupported_option(const struct wire_settings *settings);

/* Why the card cannot carry a fault out, or NULL if it can. */
const char *card_unsupported_fault(const struct inject_spec *fault);

/*
 * Joins the wire, as a child of the launcher, and takes over our ends of the stream sockets: one
 * for each port, and qtest's. Call it before QEMU has run for long, as QEMU waits for answers while
 * it starts. Returns 0, or a negative errno after printing the reason.
 */
int card_open(const int function_fds[], int qtest_fd);

/*
 * Like poll(), but the card works meanwhile. It goes on after QEMU has closed its sockets, so the
 * caller must watch for QEMU's end itself. It never fails with EINTR.
 */
int card_poll(struct pollfd *fds, nfds_t count, int timeout_ms);

/* One round of the card, without waiting. Returns how many WQEs, frames and commands it took. */
unsigned int card_step(void);

/* Faults are meant for the user's command, so they spare the guest's boot and its shutdown. */
void card_start_faults(void);
void card_end_faults(void);

/*
 * Call it once QEMU has ended. Objects leak when a driver disables a function that still has them,
 * as Linux does when it unloads mlx5_core or powers off. A guest that is killed leaks nothing.
 */
struct card_findings card_close(void);

#endif /* HCA_SIM_PCI_CARD_H */
