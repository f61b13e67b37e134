/* SPDX-License-Identifier: BSD-3-Clause */

/* The headers of a tunnelled frame, found by the adapter's parser or named by software. */

#ifndef HCA_SIM_TUNNEL_H
#define HCA_SIM_TUNNEL_H

#include "device/packet/headers.h"

#define VXLAN_PORT 4789

enum tunnel_kind {
	TUNNEL_NONE,
	TUNNEL_IP_IN_IP, /* Only steering and the hash look into it. */
	TUNNEL_VXLAN,
	TUNNEL_GENEVE,
	TUNNEL_GRE,
	TUNNEL_VXLAN_GPE,
	TUNNEL_GTP,
	TUNNEL_MPLS, /* over UDP. Over GRE the tunnel is GRE. */
	TUNNEL_BY_OFFSETS,
};

/* What the firmware's profile adds to the parser: the bits of flex_parser_protocols. */
enum flex_protocol {
	FLEX_IP_IN_IP = 1 << 2,
	FLEX_GENEVE = 1 << 3,
	FLEX_MPLS = 3 << 4, /* over GRE, and over UDP */
	FLEX_VXLAN_GPE = 1 << 7,
	FLEX_ICMP = 3 << 8, /* for both versions of IP */
	FLEX_GTP = 1 << 11,
};

/* Offsets count from the start of the frame. With TUNNEL_NONE, only the outer headers are set. */
struct layers {
	struct headers outer;
	enum tunnel_kind tunnel;
	uint32_t tunnel_id; /* VXLAN's network identifier or GRE's key */
	uint16_t gre_protocol;
	uint32_t mpls;	   /* the first label behind UDP or GRE, or 0 */
	uint32_t inner_l2; /* 0 if there is no inner Ethernet header */
	struct headers inner;
};

/* The software parser's fields of a send WQE. Offsets count 2-byte units, and 0 means absent. */
struct parser_hints {
	uint8_t outer_l4;
	uint8_t outer_l3;
	uint8_t inner_l4;
	uint8_t inner_l3;
	uint8_t flags;
};

/* Takes a value of FLEX_PARSER_PROFILE_ENABLE, from 0 to 3. The parser starts with profile 0. */
void layers_use_profile(unsigned int profile);
/* The bits of enum flex_protocol that the profile has. */
uint32_t layers_flex_protocols(void);

/* The adapter has one parser, which knows a UDP port as VXLAN while any function asks for that. */
void layers_add_vxlan_port(uint16_t port);
void layers_remove_vxlan_port(uint16_t port);

/* Parse a frame and its tunnel. It may be malformed: nothing beyond `length` is read. */
void layers_parse(const uint8_t *frame, uint32_t length, struct layers *layers);

/*
 * Like layers_parse(), but where there is any offset, the hints alone count. With parser_first they
 * only add the headers that the parser misses, as net_mlx5 says of ConnectX-5 and later.
 */
void layers_parse_hinted(const uint8_t *frame, uint32_t length, const struct parser_hints *hints,
			 bool parser_first, struct layers *layers);

/* Whether checksums, TSO and completions can concern the inner headers. */
static inline bool
layers_offload_inner(const struct layers *layers)
{
	return layers->tunnel > TUNNEL_IP_IN_IP;
}

static inline const struct headers *
layers_innermost(const struct layers *layers)
{
	return layers_offload_inner(layers) ? &layers->inner : &layers->outer;
}

#endif /* HCA_SIM_TUNNEL_H */
