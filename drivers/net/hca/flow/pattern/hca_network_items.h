/* SPDX-License-Identifier: BSD-3-Clause */

/* IPv4, IPv6 and its fragment header, as pattern items. */

#ifndef HCA_NETWORK_ITEMS_H
#define HCA_NETWORK_ITEMS_H

#include "flow/pattern/hca_parser.h"

/* It ends with an entry without a function. */
extern const struct hca_item_kind hca_network_items[];

#endif /* HCA_NETWORK_ITEMS_H */
