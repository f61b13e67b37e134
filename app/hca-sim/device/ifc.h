/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fields of commands and contexts. Linux's mlx5_ifc.h documents them as rows of big-endian
 * bits, and a FIELD() has its name, offset and width from there. No access leaves its view, so a
 * short or hostile command cannot make the model read or write other memory.
 */

#ifndef HCA_SIM_IFC_H
#define HCA_SIM_IFC_H

#include <stddef.h>
#include <stdint.h>

struct field {
	uint32_t offset, width; /* in bits */
};

#define FIELD(offset, width) ((struct field){offset, width})

struct view {
	uint8_t *bytes;
	size_t size;
};

#define VIEW_OF(array) ((struct view){(array), sizeof(array)})

/* The width is at most 64. Bits beyond the view read as 0, and writes to them are dropped. */
uint64_t ifc_get(struct view view, struct field field);
void ifc_set(struct view view, struct field field, uint64_t value);

/* As much of a field of whole bytes as the view has. A width of 0 stands for all the rest. */
struct view ifc_part(struct view view, struct field field);
/* The same for one item of an array. */
struct view ifc_item(struct view array, size_t index, size_t item_size);

/* Copies as much as both have, and fills the rest of the destination with zeros. */
void ifc_copy(struct view to, struct view from);

#endif /* HCA_SIM_IFC_H */
