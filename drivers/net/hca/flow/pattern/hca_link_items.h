/* SPDX-License-Identifier: BSD-3-Clause */

/* Ethernet and its tags, as pattern items. */

#ifndef HCA_LINK_ITEMS_H
#define HCA_LINK_ITEMS_H

#include "flow/pattern/hca_parser.h"

/* It ends with an entry without a function. */
extern const struct hca_item_kind hca_link_items[];

void hca_link_begin(struct hca_parser *p);
/* Puts what the items have said about tags into the pattern. */
int hca_link_finish(struct hca_parser *p);

#endif /* HCA_LINK_ITEMS_H */
