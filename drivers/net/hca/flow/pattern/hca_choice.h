/* SPDX-License-Identifier: BSD-3-Clause */

/* What one value and mask cannot say becomes a choice among several that share no packet. */

#ifndef HCA_CHOICE_H
#define HCA_CHOICE_H

#include "verbs/flow/hca_match.h"

#define HCA_RANGE_BYTES 16

struct hca_choice {
	enum hca_field field;
	/* If this is a field, either it or the first is 1. Otherwise the first lies in a range. */
	enum hca_field other;
	/* From their highest bit on. The bounds lie within the mask, and low is below high. */
	uint8_t low[HCA_RANGE_BYTES], high[HCA_RANGE_BYTES], mask[HCA_RANGE_BYTES];
};

unsigned int hca_choice_count(const struct hca_choice *choice);
void hca_choice_apply(const struct hca_choice *choice, unsigned int index, struct hca_match *match);
/* For a range of up to 32 bits. */
bool hca_choice_admits(const struct hca_choice *choice, uint32_t value);

#endif /* HCA_CHOICE_H */
