/* SPDX-License-Identifier: BSD-3-Clause */

/* A packet in a few numbers, from which its mbufs and its frames can both be worked out. */

#ifndef TEST_HCA_SHAPE_H
#define TEST_HCA_SHAPE_H

#include "support/dice.h"

#define SHAPE_FLOWS 32
#define SHAPE_MAX_SEGS 40
#define SHAPE_MAX_PAYLOAD 60000
#define SHAPE_MAX_LEN (SHAPE_MAX_PAYLOAD + 256)

enum network {
	NOT_IP,
	IPV4,
	IPV6
};
enum transport {
	UDP,
	TCP,
	OTHER_TRANSPORT
};
enum checksum {
	SUM_RIGHT,
	SUM_OFFLOADED,
	SUM_WRONG
};

/* The adapter parses the tunnels up to GRE itself. For the others, the WQE must give offsets. */
enum tunnel {
	NO_TUNNEL,
	VXLAN,
	GENEVE,
	GRE,
	VXLAN_ON_ODD_PORT,
	IP_IN_IP,
	TUNNELS
};

enum storage {
	PLAIN,
	SMALL, /* from a pool without a cache */
	PINNED,
	EXTERNAL,
	CLONED,
	SHARED, /* The sender keeps a reference. */
	MIXED,	/* Each segment has any of the above. */
	STORAGES
};

/* Why a packet can never be sent. */
enum defect {
	SOUND,
	NO_DATA,
	RUNT,
	TOO_LONG,
	TOO_MANY_SEGS,
	MISSING_SEG,
	MSS_ZERO,
	TSO_OF_FRAGMENT,
	L3_LEN_LIES,
	L4_LEN_LIES,
	UNOFFERED_OFFLOAD,
	UNREGISTERED,
	DEFECTS
};

struct shape {
	uint32_t id;
	uint32_t layout_seed; /* decides where segments are cut */
	uint16_t payload;
	uint16_t mss; /* 0 without TSO */
	uint16_t tci;
	uint8_t queue;
	uint8_t destination; /* the last byte of the address */
	uint8_t flow;
	uint8_t tags; /* in the mbuf's data */
	bool insert_tag;
	uint8_t tunnel, outer_network, network, transport;
	uint8_t network_options, tcp_options; /* in bytes */
	uint8_t outer_sum, network_sum, transport_sum;
	uint8_t storage, segs, defect;
	bool empty_segs;
};

/* Where the headers start. Without a tunnel the outer ones are 0. */
struct offsets {
	uint16_t outer_l3, outer_l4, l3, l4, payload;
};

/* Deals shapes in runs of like ones, since only those reach a driver's fast paths. */
struct shape_source {
	struct dice dice;
	uint16_t max_len;    /* of a frame */
	uint16_t max_frames; /* of a TSO packet */
	bool defects;
	uint32_t next_id;
	struct shape usual;
	uint32_t run_left, odd_one_in;
};

/* Leaves the queue and the destination 0. */
struct shape shape_next(struct shape_source *source);

/* On the wire, an inserted tag moves the headers. */
struct offsets shape_offsets(const struct shape *shape, bool on_wire);

static inline uint32_t
shape_frames(const struct shape *shape)
{
	if (shape->defect != SOUND)
		return 0;
	return shape->mss == 0 || shape->payload == 0 ? 1 : (shape->payload - 1u) / shape->mss + 1;
}

/* Returns the bytes in all of the shape's frames. */
static inline uint32_t
shape_bytes(const struct shape *shape)
{
	if (shape->defect != SOUND)
		return 0;
	return shape_frames(shape) * shape_offsets(shape, true).payload + shape->payload;
}

#endif
