/* SPDX-License-Identifier: BSD-3-Clause */

/* What RDMA objects need from their port. */

#ifndef HCA_RDMA_PORT_H
#define HCA_RDMA_PORT_H

#include "hca_port.h"

/* Finds a port that can have RDMA objects now, or logs why there is none. */
int hca_rdma_find_port(uint16_t port_id, struct hca_port **port);
/* Logs that an argument is wrong, and returns -EINVAL. */
int hca_rdma_invalid(const char *format, ...) __rte_format_printf(1, 2);
/* Zeroed memory on the rings' socket. Logs a failure. */
void *hca_rdma_alloc(const struct hca_port *port, size_t size);
/*
 * Call these before making a queue and after destroying one: they keep memory registered while
 * there are queues.
 */
int hca_rdma_enter(struct hca_port *port);
void hca_rdma_leave(struct hca_port *port);

#endif /* HCA_RDMA_PORT_H */
