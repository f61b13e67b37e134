/* SPDX-License-Identifier: BSD-3-Clause */

/* What IP carries, other than tunnels, as pattern items. */

#ifndef HCA_TRANSPORT_ITEMS_H
#define HCA_TRANSPORT_ITEMS_H

#include "flow/pattern/hca_parser.h"

/* It ends with an entry without a function. */
extern const struct hca_item_kind hca_transport_items[];

#endif /* HCA_TRANSPORT_ITEMS_H */
