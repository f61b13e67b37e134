/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of parsing a pattern, and what the items of all layers need. */

#ifndef HCA_PARSER_H
#define HCA_PARSER_H

#include <rte_flow.h>

#include "flow/hca_flow_pattern.h"

/* What the items so far end with. */
enum hca_stage {
	HCA_AT_START = 1 << 0,
	HCA_AT_ETH = 1 << 1,
	HCA_AT_VLAN = 1 << 2,
	HCA_AT_SECOND_VLAN = 1 << 3,
	HCA_AT_IPV4 = 1 << 4,
	HCA_AT_IPV6 = 1 << 5,
	HCA_AT_FRAGMENT = 1 << 6,
	HCA_AT_UDP = 1 << 7,
	HCA_AT_VXLAN = 1 << 8, /* or NVGRE: Ethernet follows */
	HCA_AT_GRE = 1 << 9,
	HCA_AT_GRE_KEY = 1 << 10,
	HCA_AT_GENEVE = 1 << 11,
	HCA_AT_VXLAN_GPE = 1 << 12,
	HCA_AT_GTP = 1 << 13,
	HCA_AT_MPLS_TUNNEL = 1 << 14,
	HCA_AT_END = 1 << 15,
};

#define HCA_AT_L2 (HCA_AT_ETH | HCA_AT_VLAN | HCA_AT_SECOND_VLAN)
#define HCA_AT_IP (HCA_AT_IPV4 | HCA_AT_IPV6)
/* These tunnels have a field that says what follows them. */
#define HCA_AT_TYPED_TUNNEL (HCA_AT_GRE | HCA_AT_GRE_KEY | HCA_AT_GENEVE | HCA_AT_VXLAN_GPE)

enum hca_item_use {
	HCA_USE_END,	 /* of a table */
	HCA_USE_REFUSED, /* The adapter has no such field. */
	HCA_USE_RANGE,	 /* Copied to the match, and it may have a range. */
	HCA_USE_VALUE,	 /* Copied to the match. */
	HCA_USE_OWN,	 /* The item's function reads it. */
	HCA_USE_OWN_RANGE,
};

/* Some bits of an item, counted as on the wire. The parts of one member share its name. */
struct hca_item_field {
	enum hca_item_use use;
	const char *name;
	unsigned int offset, width;
	enum hca_field outer, inner;
	unsigned int at; /* its first bit within that field */
	uint32_t needs;	 /* a HCA_MATCH_* feature, or 0 */
};

#define HCA_LAYERED(name) HCA_FIELD_##name, HCA_FIELD_INNER_##name
#define HCA_SINGLE(name) HCA_FIELD_##name, HCA_FIELD_##name
#define HCA_ITEM_FIELD(use, name, offset, width)                                         \
	{                                                                                \
		HCA_USE_##use, name, offset, width, HCA_FIELD_NONE, HCA_FIELD_NONE, 0, 0 \
	}
#define HCA_ITEM_END HCA_ITEM_FIELD(END, NULL, 0, 0)

union hca_item_data {
	uint8_t bytes[sizeof(struct rte_flow_item_ipv6)];
	struct rte_flow_item_eth eth;
	struct rte_flow_item_vlan vlan;
	struct rte_flow_item_ipv4 ipv4;
	struct rte_flow_item_ipv6 ipv6;
};

struct hca_parser {
	struct hca_pattern *pattern;
	struct hca_match *match;
	uint32_t features;
	enum hca_stage stage; /* An item's function sees the one before it. */
	enum hca_stage next_stage;
	bool inner;
	uint8_t tags[2][2]; /* what may stand in the outer or inner first and second place */
	const struct rte_flow_item *item;
	union hca_item_data value, mask, last; /* Both bounds lie within the mask. */
	struct rte_flow_error *error;
};

struct hca_item_kind {
	enum rte_flow_item_type type;
	enum hca_stage stage;
	unsigned int follows;
	const char *misplaced;
	const void *default_mask;
	size_t size;
	/* Returns negative errno. It calls hca_parser_copy() once it knows the layer. */
	int (*take)(struct hca_parser *p);
};

#define HCA_ITEM_KIND(type, item, take, stage, follows, place)                                  \
	{                                                                                       \
		RTE_FLOW_ITEM_TYPE_##type, stage, follows, #type " must " place,                \
			&rte_flow_item_##item##_mask, sizeof(rte_flow_item_##item##_mask), take \
	}

/* All of these return 0, or negative errno with the error set. */
int hca_parser_refuse(const struct hca_parser *p, int code, enum rte_flow_error_type type,
		      const char *format, ...) __rte_format_printf(4, 5);
#define hca_parser_refuse_mask(p, ...) \
	hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_MASK, __VA_ARGS__)
#define hca_parser_refuse_value(p, ...) \
	hca_parser_refuse(p, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM_SPEC, __VA_ARGS__)
#define hca_parser_contradict(p, ...) \
	hca_parser_refuse(p, EINVAL, RTE_FLOW_ERROR_TYPE_ITEM, __VA_ARGS__)

/* Refuses what the name stands for, with what it would take, unless the feature is there. */
int hca_parser_need(const struct hca_parser *p, uint32_t feature, enum rte_flow_error_type type,
		    const char *name);
/* Checks the item's fields, and copies those that need no more. */
int hca_parser_copy(struct hca_parser *p, const struct hca_item_field *fields);
/* The item implies this value. The name is that of an earlier field which could exclude it. */
int hca_parser_require(struct hca_parser *p, enum hca_field field, uint32_t value,
		       const char *name);
int hca_parser_require_protocol(struct hca_parser *p, uint8_t protocol);
/* A missing header reads as zeros, so a match on its fields must leave fragments out. */
int hca_parser_exclude_fragments(struct hca_parser *p);
int hca_parser_add_choice(struct hca_parser *p, const struct hca_choice *choice);

/* Returns the range of this field, or NULL. */
struct hca_choice *hca_parser_range(const struct hca_parser *p, enum hca_field field);
bool hca_parser_masks(const struct hca_parser *p, unsigned int offset, unsigned int width);

/* A one-bit member of the item: 0, 1, or -1 if both will do. */
#define HCA_ITEM_FLAG(p, member) \
	(!(p)->mask.member || (p)->last.member > (p)->value.member ? -1 : (int)(p)->value.member)

#endif /* HCA_PARSER_H */
