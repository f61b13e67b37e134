/* SPDX-License-Identifier: BSD-3-Clause */

/* TCP segmentation. */

#ifndef HCA_SIM_TSO_H
#define HCA_SIM_TSO_H

#include "device/packet/tunnel.h"

struct tso_packet {
	const uint8_t *data;
	uint32_t length;
	uint32_t mss;	      /* not 0 */
	struct layers layers; /* of data; the innermost has TCP */
	bool outer_udp_checksum;
};

/* The count is at least 1, because headers without payload are sent as they are. */
uint32_t tso_segment_count(const struct tso_packet *packet);

/* Build one frame, with its checksums, and return its length. */
uint32_t tso_build_segment(const struct tso_packet *packet, uint32_t index, uint8_t *frame);

#endif /* HCA_SIM_TSO_H */
