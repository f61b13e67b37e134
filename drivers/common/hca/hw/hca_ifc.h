/* SPDX-License-Identifier: BSD-3-Clause */

/* Fields of the firmware's commands, with the offsets and widths in bits of Linux's mlx5_ifc.h. */

#ifndef HCA_IFC_H
#define HCA_IFC_H

#include <stdint.h>
#include <string.h>

#include <rte_byteorder.h>

/* A field of 1 to 32 bits, which lies within one 32-bit word. */
struct hca_ifc_field {
	uint32_t offset, width;
};

#define HCA_IFC(offset, width) ((struct hca_ifc_field){(offset), (width)})

#define HCA_IFC_OPCODE HCA_IFC(0x0, 0x10)
#define HCA_IFC_OP_MOD HCA_IFC(0x30, 0x10)

static inline uint32_t
hca_ifc_get(const void *bytes, struct hca_ifc_field field)
{
	rte_be32_t word;

	memcpy(&word, (const uint8_t *)bytes + field.offset / 32 * sizeof(word), sizeof(word));
	return rte_be_to_cpu_32(word) << field.offset % 32 >> (32 - field.width);
}

static inline void
hca_ifc_set(void *bytes, struct hca_ifc_field field, uint32_t value)
{
	const unsigned int shift = 32 - field.width - field.offset % 32;
	const uint32_t mask = UINT32_MAX >> (32 - field.width) << shift;
	uint8_t *place = (uint8_t *)bytes + field.offset / 32 * sizeof(rte_be32_t);
	rte_be32_t word;

	memcpy(&word, place, sizeof(word));
	word = rte_cpu_to_be_32((rte_be_to_cpu_32(word) & ~mask) | (value << shift & mask));
	memcpy(place, &word, sizeof(word));
}

#endif /* HCA_IFC_H */
