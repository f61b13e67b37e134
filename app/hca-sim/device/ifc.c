/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "device/ifc.h"

/* How many of the bits from at to end lie in at's byte. */
static uint32_t
bits_in_byte(uint32_t at, uint32_t end)
{
	return MIN(CHAR_BIT - at % CHAR_BIT, end - at);
}

uint64_t
ifc_get(struct view view, struct field field)
{
	const uint32_t end = field.offset + field.width;
	uint64_t value = 0;

	for (uint32_t at = field.offset, count; at < end; at += count) {
		const uint8_t byte = at / CHAR_BIT < view.size ? view.bytes[at / CHAR_BIT] : 0;

		count = bits_in_byte(at, end);
		value = value << count |
			((byte >> (CHAR_BIT - at % CHAR_BIT - count)) & ((1U << count) - 1));
	}
	return value;
}

void
ifc_set(struct view view, struct field field, uint64_t value)
{
	const uint32_t end = field.offset + field.width;

	for (uint32_t at = field.offset, count; at < end && at / CHAR_BIT < view.size;
	     at += count) {
		uint8_t *byte = &view.bytes[at / CHAR_BIT];
		uint32_t shift, mask;

		count = bits_in_byte(at, end);
		shift = CHAR_BIT - at % CHAR_BIT - count;
		mask = ((1U << count) - 1) << shift;
		*byte = (uint8_t)((*byte & ~mask) |
				  ((value >> (end - at - count) << shift) & mask));
	}
}

static struct view
slice(struct view view, size_t start, size_t size)
{
	if (start >= view.size)
		return (struct view){view.bytes, 0};
	return (struct view){view.bytes + start, MIN(size, view.size - start)};
}

struct view
ifc_part(struct view view, struct field field)
{
	return slice(view, field.offset / CHAR_BIT,
		     field.width != 0 ? field.width / CHAR_BIT : SIZE_MAX);
}

struct view
ifc_item(struct view array, size_t index, size_t item_size)
{
	return slice(array, index <= array.size / item_size ? index * item_size : array.size,
		     item_size);
}

void
ifc_copy(struct view to, struct view from)
{
	const size_t common = MIN(to.size, from.size);

	if (common != 0)
		memmove(to.bytes, from.bytes, common);
	if (to.size != common)
		memset(to.bytes + common, 0, to.size - common);
}
