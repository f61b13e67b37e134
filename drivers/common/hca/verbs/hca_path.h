/* SPDX-License-Identifier: BSD-3-Clause */

/* The two ends of a RoCE path: which of the port's addresses it leaves from, and the next hop. */

#ifndef HCA_PATH_H
#define HCA_PATH_H

#include <stdint.h>

#define HCA_GID_SIZE 16

struct hca_device;

/* One of the port's addresses, and what its link carries. */
struct hca_source {
	uint8_t gid[HCA_GID_SIZE];
	uint8_t index;
	uint32_t mtu;
	uint32_t max_message;
};

/* Finds the address gid. If that is NULL it chooses one, of peer_gid's kind if there is a peer. */
int hca_source_find(const struct hca_device *device, const uint8_t *gid, const uint8_t *peer_gid,
		    struct hca_source *source);
int hca_resolve_mac(const struct hca_device *device, const struct hca_source *source,
		    const uint8_t *gid, uint8_t *mac);

#endif /* HCA_PATH_H */
