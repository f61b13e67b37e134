/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>

#include "flow/pattern/hca_choice.h"

/* A range is one of the number that the masked bits form. The walk counts its prefixes. */
struct walk {
	const struct hca_choice *range;
	uint8_t places[HCA_RANGE_BYTES * CHAR_BIT]; /* of the number's bits, the highest first */
	unsigned int bits;
	unsigned int count, wanted;
	struct hca_match *match; /* gets the wanted prefix, or NULL */
};

static uint32_t
bit_of(const struct walk *w, const uint8_t *bound, unsigned int bit)
{
	return hca_bits_get(bound, w->places[bit], 1);
}

/* The prefix is the start of a bound, or that start's sibling, which differs in the last bit. */
static void
visit(struct walk *w, const uint8_t *bound, unsigned int length, bool sibling)
{
	if (w->count++ != w->wanted || w->match == NULL)
		return;
	for (unsigned int bit = 0; bit < length; bit++) {
		const unsigned int offset = hca_field_offset(w->range->field) + w->places[bit];

		hca_bits_set(w->match->value, offset, 1,
			     bit_of(w, bound, bit) ^ (sibling && bit == length - 1));
		hca_bits_set(w->match->mask, offset, 1, 1);
	}
}

/* A low bound's last zeros, and a high bound's last ones, exclude nothing. */
static unsigned int
length_without(const struct walk *w, const uint8_t *bound, uint32_t filler, unsigned int shared)
{
	unsigned int length = w->bits;

	while (length > shared + 1 && bit_of(w, bound, length - 1) == filler)
		length--;
	return length;
}

static void
visit_side(struct walk *w, const uint8_t *bound, uint32_t filler, unsigned int shared)
{
	const unsigned int length = length_without(w, bound, filler, shared);

	visit(w, bound, length, false);
	for (unsigned int bit = shared + 1; bit < length; bit++)
		if (bit_of(w, bound, bit) == filler)
			visit(w, bound, bit + 1, true);
}

/* A range of all values stays two halves, because only a masked field asks for its header. */
static unsigned int
walk_range(const struct hca_choice *range, unsigned int wanted, struct hca_match *match)
{
	struct walk w = {.range = range, .wanted = wanted, .match = match};
	unsigned int shared = 0;

	for (unsigned int place = 0; place < hca_field_width(range->field); place++)
		if (hca_bits_get(range->mask, place, 1) != 0)
			w.places[w.bits++] = (uint8_t)place;
	while (bit_of(&w, range->low, shared) == bit_of(&w, range->high, shared))
		shared++;
	if (shared != 0 && length_without(&w, range->low, 0, shared) == shared + 1 &&
	    length_without(&w, range->high, 1, shared) == shared + 1) {
		visit(&w, range->low, shared, false);
	} else {
		visit_side(&w, range->low, 0, shared);
		visit_side(&w, range->high, 1, shared);
	}
	return w.count;
}

unsigned int
hca_choice_count(const struct hca_choice *choice)
{
	return choice->other != HCA_FIELD_NONE ? 2 : walk_range(choice, 0, NULL);
}

void
hca_choice_apply(const struct hca_choice *choice, unsigned int index, struct hca_match *match)
{
	if (choice->other != HCA_FIELD_NONE)
		hca_match_set(match, index == 0 ? choice->field : choice->other, 1, 1);
	else
		walk_range(choice, index, match);
}

bool
hca_choice_admits(const struct hca_choice *choice, uint32_t value)
{
	const unsigned int width = hca_field_width(choice->field);

	value &= hca_bits_get(choice->mask, 0, width);
	return value >= hca_bits_get(choice->low, 0, width) &&
	       value <= hca_bits_get(choice->high, 0, width);
}
