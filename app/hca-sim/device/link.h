/* SPDX-License-Identifier: BSD-3-Clause */

/* The part of a struct device_host that is the same for every front end on the wire. */

#ifndef HCA_SIM_DEVICE_LINK_H
#define HCA_SIM_DEVICE_LINK_H

#include "device/host.h"

void link_release_frame(struct wire_endpoint *endpoint, enum frame_fate fate);
uint64_t link_mac(unsigned int port);
uint32_t link_mtu(unsigned int port);
void link_count_drop(struct wire_endpoint *endpoint, enum rq_drop reason);

/* What fault_struck() has to do for the wire. */
int link_fault_struck(const struct inject_spec *fault);

#define LINK_OPERATIONS                                                                     \
	.attach = wire_attach, .detach = wire_detach, .sync = wire_sync, .send = wire_send, \
	.loop_back = wire_loop_back, .peek = wire_peek, .is_crowded = wire_is_crowded,      \
	.release_frame = link_release_frame, .mac = link_mac, .mtu = link_mtu,              \
	.count_drop = link_count_drop, .count_rdma = wire_count_rdma,                       \
	.publish_counters = wire_publish_counters

#endif /* HCA_SIM_DEVICE_LINK_H */
