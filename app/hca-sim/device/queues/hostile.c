/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "device/queues/hostile.h"
#include "inject/random.h"

#define FILL(field) hostile_fill(&(field), sizeof(field), random)
#define TYPE_L4_MASK (7 << 4)
#define INFO_KNOWN (INFO_TUNNELLED | INFO_OUTER_IPV6)
#define VERDICTS_KNOWN (VERDICT_L2_OK | VERDICT_L3_OK | VERDICT_L4_OK)
#define ABOVE_FLOW_TAG 0xff000000

void
hostile_fill(void *bytes, size_t size, uint64_t *random)
{
	for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
		uint64_t noise = random_next(random);

		memcpy((uint8_t *)bytes + done, &noise, MIN(size - done, sizeof(noise)));
	}
}

static void
disguise_reception(struct cqe *cqe, uint64_t *random)
{
	static const uint8_t tcp_codes[] = {TYPE_TCP_WITHOUT_ACK, TYPE_TCP_BARE_ACK,
					    TYPE_TCP_ACK_AND_DATA};
	uint8_t l4 = cqe->header_types & TYPE_L4_MASK;

	if (cqe_is_merged(cqe))
		cqe->lro.flags |= random_next(random) & ~CQE_LRO_PUSH;
	else if (l4 != 0 && l4 != TYPE_UDP)
		cqe->header_types ^= l4 ^ tcp_codes[random_next(random) % sizeof(tcp_codes)];
	if (!(cqe->header_types & TYPE_VLAN_STRIPPED))
		FILL(cqe->vlan_tci);
	cqe->tunnel_info |= random_next(random) & ~INFO_KNOWN;
	cqe->verdicts |= random_next(random) & ~VERDICTS_KNOWN;
	cqe->flow_tag |= htobe32(random_next(random) & ABOVE_FLOW_TAG);
}

void
hostile_disguise(struct cqe *cqe, bool striding, uint64_t *random)
{
	enum cqe_opcode opcode = cqe->op_own >> CQE_OPCODE_SHIFT;

	FILL(cqe->unused_1);
	if (!striding)
		FILL(cqe->striding_wqe);
	if (!cqe_is_merged(cqe))
		FILL(cqe->lro);
	FILL(cqe->unused_17);
	FILL(cqe->unused_22);
	FILL(cqe->unused_36);
	FILL(cqe->signature);
	if (opcode == CQE_RECEIVE) {
		disguise_reception(cqe, random);
		return;
	}
	/* This CQE reports no received frame, so the fields that describe one get noise. */
	FILL(cqe->tunnel_info);
	FILL(cqe->hash);
	FILL(cqe->hash_type);
	FILL(cqe->checksum);
	FILL(cqe->verdicts);
	FILL(cqe->header_types);
	FILL(cqe->vlan_tci);
	if (striding && opcode == CQE_RECEIVE_ERROR)
		cqe->byte_count ^= htobe32(random_next(random) & CQE_MAX_LENGTH);
	else
		FILL(cqe->byte_count);
	if (opcode != CQE_SEND)
		FILL(cqe->unused_48);
}
