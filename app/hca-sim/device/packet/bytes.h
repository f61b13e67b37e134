/* SPDX-License-Identifier: BSD-3-Clause */

/* Big-endian fields at any alignment. */

#ifndef HCA_SIM_BYTES_H
#define HCA_SIM_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint16_t
load_be16(const uint8_t *field)
{
	uint16_t value;

	memcpy(&value, field, sizeof(value));
	return be16toh(value);
}

static inline uint32_t
load_be32(const uint8_t *field)
{
	uint32_t value;

	memcpy(&value, field, sizeof(value));
	return be32toh(value);
}

static inline uint64_t
load_be64(const uint8_t *field)
{
	uint64_t value;

	memcpy(&value, field, sizeof(value));
	return be64toh(value);
}

static inline void
store_be16(uint8_t *field, uint16_t value)
{
	value = htobe16(value);
	memcpy(field, &value, sizeof(value));
}

static inline void
store_be32(uint8_t *field, uint32_t value)
{
	value = htobe32(value);
	memcpy(field, &value, sizeof(value));
}

#endif /* HCA_SIM_BYTES_H */
