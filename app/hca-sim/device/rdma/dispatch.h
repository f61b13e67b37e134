/* SPDX-License-Identifier: BSD-3-Clause */

/* Which arriving frames are for RDMA, and for which queue pair. */

#ifndef HCA_SIM_DISPATCH_H
#define HCA_SIM_DISPATCH_H

#include "device/rdma/qp.h"

/*
 * RoCEv2 for the port's own MAC and GID comes before every flow rule, unless it is for QP1.
 * Returns whether the frame was such, and has then left the inbox.
 */
bool dispatch_frame(struct port *port, const struct arrival *arrival);

#endif /* HCA_SIM_DISPATCH_H */
