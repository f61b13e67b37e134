/* SPDX-License-Identifier: BSD-3-Clause */

/* The opcodes of the base transport header, and what each implies. */

#ifndef ROCE_OPCODE_H
#define ROCE_OPCODE_H

#include <stdint.h>

/* The top three bits of an opcode. */
enum roce_transport {
	ROCE_RC = 0x00,
	ROCE_UC = 0x20,
	ROCE_UD = 0x60,
	ROCE_XRC = 0xa0,
};

/* RC's opcodes. The other transports add their enum roce_transport. */
enum roce_opcode {
	ROCE_SEND_FIRST = 0x00,
	ROCE_SEND_MIDDLE,
	ROCE_SEND_LAST,
	ROCE_SEND_LAST_IMMEDIATE,
	ROCE_SEND_ONLY,
	ROCE_SEND_ONLY_IMMEDIATE,
	ROCE_WRITE_FIRST,
	ROCE_WRITE_MIDDLE,
	ROCE_WRITE_LAST,
	ROCE_WRITE_LAST_IMMEDIATE,
	ROCE_WRITE_ONLY,
	ROCE_WRITE_ONLY_IMMEDIATE,
	ROCE_READ_REQUEST,
	ROCE_READ_FIRST,
	ROCE_READ_MIDDLE,
	ROCE_READ_LAST,
	ROCE_READ_ONLY,
	ROCE_ACKNOWLEDGE,
	ROCE_ATOMIC_ACKNOWLEDGE,
	ROCE_COMPARE_SWAP,
	ROCE_FETCH_ADD,
	ROCE_SEND_LAST_INVALIDATE = 0x16,
	ROCE_SEND_ONLY_INVALIDATE,

	/*
	 * The masked atomics are for RC only. Their opcodes are our own, from the manufacturers'
	 * range, so no other implementation knows them.
	 */
	ROCE_MASKED_COMPARE_SWAP_32 = 0xc0,
	ROCE_MASKED_COMPARE_SWAP_64,
	ROCE_MASKED_ADD_32,
	ROCE_MASKED_ADD_64,
};

enum roce_trait {
	ROCE_IS_SEND = 1 << 0,
	ROCE_IS_WRITE = 1 << 1,
	ROCE_IS_READ = 1 << 2,
	ROCE_IS_ATOMIC = 1 << 3,
	ROCE_IS_RESPONSE = 1 << 4, /* an ACK, unless ROCE_IS_READ or ROCE_IS_ATOMIC is set too */
	ROCE_IS_FIRST = 1 << 5,
	ROCE_IS_LAST = 1 << 6,
	ROCE_IS_ADDITION = 1 << 7,
	ROCE_IS_32_BIT = 1 << 8,

	/* The extension headers, in their order on the wire. */
	ROCE_HAS_DETH = 1 << 9,
	ROCE_HAS_SRQN = 1 << 10,
	ROCE_HAS_RETH = 1 << 11,
	ROCE_HAS_OPERANDS = 1 << 12,
	ROCE_HAS_MASKS = 1 << 13,
	ROCE_HAS_AETH = 1 << 14,
	ROCE_HAS_ORIGINAL = 1 << 15,
	ROCE_HAS_IMMEDIATE = 1 << 16,
	ROCE_HAS_INVALIDATE = 1 << 17,
};

/* A set of enum roce_trait, which is empty for an unknown opcode. */
uint32_t roce_opcode_traits(uint8_t opcode);

/* The transport that the opcode belongs to. It may be one that has no name here. */
uint8_t roce_opcode_transport(uint8_t opcode);

#endif /* ROCE_OPCODE_H */
