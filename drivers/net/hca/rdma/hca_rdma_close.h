/* SPDX-License-Identifier: BSD-3-Clause */

/* What becomes of RDMA objects when their port goes. */

#ifndef HCA_RDMA_CLOSE_H
#define HCA_RDMA_CLOSE_H

#include "hca_port.h"

struct hca_port;

/* Fails every queue pair of a device that is gone. */
void hca_rdma_note_removal(struct hca_port *port);
/* Destroys all that the application has left on the port. */
void hca_rdma_close(struct hca_port *port);

#endif /* HCA_RDMA_CLOSE_H */
