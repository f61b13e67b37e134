/* SPDX-License-Identifier: BSD-3-Clause */

/* Flow steering: which rules take a frame. */

#ifndef HCA_SIM_STEERING_H
#define HCA_SIM_STEERING_H

#include <sys/queue.h>

#include "device/packet/tunnel.h"

#define STEERING_PRIORITIES 16
#define STEERING_ENTRIES_PER_LEVEL 65536

/* Levels below the priorities of ordinary rules. */
enum {
	STEERING_LEVEL_MULTICAST = STEERING_PRIORITIES,
	STEERING_LEVEL_MULTICAST_DEFAULT,
	STEERING_LEVEL_DEFAULT,
	STEERING_LEVELS,
};

/* What a rule can match in the outer or the inner headers, as on the wire. It has no padding. */
struct flow_layer {
	uint8_t destination_mac[6];
	uint8_t source_mac[6];
	uint16_t ethertype;
	uint16_t vlan_tci;
	uint8_t tagged;
	uint8_t ip_version;
	uint8_t protocol;
	uint8_t traffic_class;
	uint8_t has_ports;
	uint8_t unused[3];
	uint32_t flow_label;
	uint16_t source_port;
	uint16_t destination_port;
	uint8_t source_ip[16];
	uint8_t destination_ip[16];
};

/* The fields of a header that a frame lacks are zero. */
union flow_match {
	struct {
		struct flow_layer outer;
		struct flow_layer inner;
		uint32_t vxlan_id;
		uint32_t gre_key;
		uint16_t gre_protocol;
		uint8_t unused[6];
	};
	uint64_t words[18];
};

struct flow_counter {
	uint64_t packets;
	uint64_t bytes;
};

struct flow {
	/* Set by the creator. */
	union flow_match value;
	union flow_match mask;
	unsigned int level;	      /* the lowest wins */
	struct tir *tir;	      /* NULL to drop */
	uint32_t tag;		      /* 0 for none */
	struct flow_counter *counter; /* or NULL */

	struct flow_entry *entry;
	LIST_ENTRY(flow) link;
};

/* The rules of one level that match the same frames. They act as one. */
struct flow_entry {
	union flow_match value; /* first, as the key of the search tree */
	struct flow_group *group;
	uint32_t tag;
	LIST_HEAD(, flow) flows; /* those with the same TIR are neighbours */
};

/* All zeros is a port without rules. */
struct steering {
	struct flow_group *groups;
	uint32_t entry_counts[STEERING_LEVELS];
};

/* The flow must stay in place until it is removed. */
int steering_add(struct steering *steering, struct flow *flow);
void steering_remove(struct steering *steering, struct flow *flow);

/* The rules that take the frame, or NULL. The frame has at least an Ethernet header. */
const struct flow_entry *steering_match(const struct steering *steering, const uint8_t *frame,
					const struct layers *layers);

#endif /* HCA_SIM_STEERING_H */
