/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "roce_datagram.h"

void
roce_datagram_address(struct roce_packet *packet, const struct roce_destination *to, uint32_t qpn,
		      uint32_t qkey)
{
	packet->path = to->path;
	packet->path.source_port |= ROCE_MIN_SOURCE_PORT;
	packet->qpn = to->qpn;
	packet->qkey = to->qkey & ROCE_OWN_QKEY ? qkey : to->qkey;
	packet->source_qpn = qpn;
}

int
roce_datagram_build(struct roce_datagram_sender *sender, const struct roce_datagram *datagram,
		    struct roce_envelope *envelope)
{
	bool gsi = sender->qpn == ROCE_GSI_QPN;
	uint16_t pkey_index = gsi ? datagram->pkey_index : sender->pkey_index;
	struct roce_packet packet = {
		.opcode = ROCE_UD |
			  (datagram->has_immediate ? ROCE_SEND_ONLY_IMMEDIATE : ROCE_SEND_ONLY),
		.solicited = datagram->solicited,
		.psn = sender->psn,
		.immediate = datagram->immediate,
	};
	size_t length = 0;
	int error;

	if (pkey_index >= sender->pkey_count)
		return -ERANGE;
	for (size_t i = 0; i < datagram->piece_count; i++)
		length += datagram->pieces[i].iov_len;
	if (gsi ? length != ROCE_GSI_PAYLOAD : length > sender->mtu)
		return -EMSGSIZE;
	packet.pkey = sender->pkeys[pkey_index];
	roce_datagram_address(&packet, &datagram->to, sender->qpn, sender->qkey);
	error = roce_frame_wrap(&packet, datagram->pieces, datagram->piece_count, envelope);
	if (error == 0)
		sender->psn = (sender->psn + 1) & ROCE_24_BITS;
	return error;
}
