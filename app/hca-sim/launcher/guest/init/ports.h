/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's functions, as the guest's kernel has them. */

#ifndef HCA_SIM_LAUNCHER_GUEST_INIT_PORTS_H
#define HCA_SIM_LAUNCHER_GUEST_INIT_PORTS_H

/* Names each interface hcaN, and brings it up. */
int ports_bring_up(unsigned int count);
/* Has the driver give up every function, which shows what it has leaked. */
void ports_unbind(unsigned int count);

#endif /* HCA_SIM_LAUNCHER_GUEST_INIT_PORTS_H */
