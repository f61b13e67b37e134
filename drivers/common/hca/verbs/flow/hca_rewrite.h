/* SPDX-License-Identifier: BSD-3-Clause */

/* How a flow table entry (FTE) changes a packet: it removes a tunnel, and then sets fields. */

#ifndef HCA_REWRITE_H
#define HCA_REWRITE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define HCA_REWRITE_MAX_STEPS 16u
/* A matcher's FTE takes this many actions for a rewrite, at most. */
#define HCA_REWRITE_FLOW_ACTIONS 2

struct hca_device;
struct hca_rewrite;
struct mlx5dv_flow_action_attr;

/* The adapter's numbers for the fields. A long field has parts, the most significant first. */
enum hca_rewrite_field {
	HCA_OUT_SMAC_47_16 = 0x1,
	HCA_OUT_DMAC_47_16 = 0x4,
	HCA_OUT_TCP_SPORT = 0x8,
	HCA_OUT_TCP_DPORT = 0x9,
	HCA_OUT_IP_TTL = 0xa,
	HCA_OUT_UDP_SPORT = 0xb,
	HCA_OUT_UDP_DPORT = 0xc,
	HCA_OUT_SIPV6_127_96 = 0xd,
	HCA_OUT_DIPV6_127_96 = 0x11,
	HCA_OUT_SIPV4 = 0x15,
	HCA_OUT_DIPV4 = 0x16,
	HCA_OUT_IPV6_HOPLIMIT = 0x47,
};

/* It sets length bits of a field, from bit offset upwards, or else adds to the whole field. */
struct hca_rewrite_step {
	uint32_t value;
	uint8_t field, offset, length;
	bool add;
};

/* Plans are compared as bytes, so clear one before filling it. */
struct hca_rewrite_plan {
	uint16_t decap;
	uint16_t count;
	struct hca_rewrite_step steps[HCA_REWRITE_MAX_STEPS];
};

/* A device's rewrites. It starts zeroed. */
struct hca_rewrites {
	void *tree; /* tsearch() */
	LIST_HEAD(, hca_rewrite) all;
};

/* Sets caps.decap and caps.max_rewrite_steps, which stay 0 without DevX. */
int hca_rewrite_probe(struct hca_device *device);
/* Equal plans share one rewrite. Returns NULL without memory. */
struct hca_rewrite *hca_rewrite_find(struct hca_device *device,
				     const struct hca_rewrite_plan *plan);
/* An FTE holds a reference for as long as it stands. Both take NULL. */
struct hca_rewrite *hca_rewrite_get(struct hca_rewrite *rewrite);
void hca_rewrite_put(struct hca_rewrite *rewrite);
const struct hca_rewrite_plan *hca_rewrite_plan(const struct hca_rewrite *rewrite);

/* For a matcher's FTE: writes the actions, and returns how many, or negative errno. */
int hca_rewrite_flow_actions(struct hca_rewrite *rewrite, struct mlx5dv_flow_action_attr *actions);
/* For a DevX FTE whose plan has steps: gives its modify_header_id. */
int hca_rewrite_header_id(struct hca_rewrite *rewrite, uint32_t *id);
/* For a device that is about to close, and has no FTEs. */
void hca_rewrites_detach(struct hca_device *device);

#endif /* HCA_REWRITE_H */
