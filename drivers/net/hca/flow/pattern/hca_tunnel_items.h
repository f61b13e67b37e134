/* SPDX-License-Identifier: BSD-3-Clause */

/* Tunnels and MPLS, as pattern items. */

#ifndef HCA_TUNNEL_ITEMS_H
#define HCA_TUNNEL_ITEMS_H

#include "flow/pattern/hca_parser.h"

/* It ends with an entry without a function. */
extern const struct hca_item_kind hca_tunnel_items[];

/* If the item follows a tunnel's header, it makes that header announce this EtherType. */
int hca_tunnel_carry(struct hca_parser *p, uint16_t type);
/* The items from here on match the inner headers. */
int hca_tunnel_enter(struct hca_parser *p, uint32_t feature, const char *name);

#endif /* HCA_TUNNEL_ITEMS_H */
