/* SPDX-License-Identifier: BSD-3-Clause */

/* Answers the calls of hca_sim.h that programs in the guest make through library.c. */

#ifndef HCA_SIM_LAUNCHER_GUEST_CALLS_H
#define HCA_SIM_LAUNCHER_GUEST_CALLS_H

/* Returns a descriptor that is readable when calls_serve() has work. */
int calls_create(void);
/* Returns the hub's socket for a new caller. */
int calls_open(void);
void calls_serve(void);

#endif /* HCA_SIM_LAUNCHER_GUEST_CALLS_H */
