/* SPDX-License-Identifier: BSD-3-Clause */

/* Headers for UD and QP1 datagrams that leave through an ordinary Ethernet queue. */

#ifndef ROCE_DATAGRAM_H
#define ROCE_DATAGRAM_H

#include "roce_frame.h"

#define ROCE_GSI_QPN 1
#define ROCE_GSI_QKEY 0x80010000U
#define ROCE_GSI_PAYLOAD 256
#define ROCE_OWN_QKEY 0x80000000U /* in a request, stands for the sender's Q_Key */
#define ROCE_DEFAULT_PKEY 0xffff

struct roce_destination {
	struct roce_path path;
	uint32_t qpn;
	uint32_t qkey;
};

struct roce_datagram_sender {
	uint32_t qpn;
	uint32_t qkey;
	uint32_t psn; /* of the next datagram */
	uint32_t mtu;
	const uint16_t *pkeys; /* the port's table */
	uint16_t pkey_count;
	uint16_t pkey_index; /* QP1 takes it from each datagram instead */
};

/* A send, with or without an immediate: datagrams have no other operation. */
struct roce_datagram {
	struct roce_destination to;
	const struct iovec *pieces;
	size_t piece_count;
	uint32_t immediate;
	uint16_t pkey_index;
	bool has_immediate;
	bool solicited;
};

/*
 * The caller keeps the envelope until the frame has left. Returns 0, -ERANGE for a P_Key index
 * beyond the table, or -EMSGSIZE for a payload above the MTU or, on QP1, other than 256 bytes.
 * Only success spends a PSN.
 */
int roce_datagram_build(struct roce_datagram_sender *sender, const struct roce_datagram *datagram,
			struct roce_envelope *envelope);

/* Address a packet from the queue pair with this number and Q_Key. */
void roce_datagram_address(struct roce_packet *packet, const struct roce_destination *to,
			   uint32_t qpn, uint32_t qkey);

#endif /* ROCE_DATAGRAM_H */
