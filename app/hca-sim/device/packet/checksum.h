/* SPDX-License-Identifier: BSD-3-Clause */

/* Internet checksums. Where the header is absent, a fill does nothing and a check fails. */

#ifndef HCA_SIM_CHECKSUM_H
#define HCA_SIM_CHECKSUM_H

#include "device/packet/headers.h"

/* The one's complement sum of the bytes, not inverted, in host byte order. */
uint16_t checksum_sum(const uint8_t *data, uint32_t length);

/* These two ignore what the checksum field held. */
void checksum_fill_l3(uint8_t *frame, const struct headers *headers);
void checksum_fill_l4(uint8_t *frame, uint32_t length, const struct headers *headers);

bool checksum_l3_ok(const uint8_t *frame, uint32_t length, const struct headers *headers);
bool checksum_l4_ok(const uint8_t *frame, uint32_t length, const struct headers *headers);

#endif /* HCA_SIM_CHECKSUM_H */
