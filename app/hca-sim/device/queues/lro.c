/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>

#include "device/packet/bytes.h"
#include "device/packet/checksum.h"
#include "device/queues/lro.h"

#define MAX_SESSIONS 64
#define MAX_L2_HEADER (ETH_HEADER_SIZE + 2 * VLAN_TAG_SIZE)

/* Offsets within each header. */
enum {
	TCP_ACKNOWLEDGMENT = 8,
	TCP_WINDOW = 14,
};

/* An RQ has at most one session, so it completes frames in their order on the wire. */
struct session {
	struct rq *rq; /* NULL if the session is free */
	const struct lro *lro;
	struct arrival first; /* with the frame and the length of all that is merged */
	struct merge merge;
	uint8_t frame[WIRE_MAX_FRAME];
};

static struct session sessions[MAX_SESSIONS];
static unsigned int sessions_used; /* All later ones are free. */

static uint32_t
payload_length(const struct arrival *arrival)
{
	return arrival->layers.outer.ip_end - arrival->layers.outer.payload;
}

/* Whether this is an intact segment with data, and with no flag that a merge would hide. */
static bool
is_plain_segment(const struct lro *lro, const struct arrival *arrival)
{
	const struct headers *headers = &arrival->layers.outer;
	const uint8_t *frame = arrival->frame;

	return (headers->ip_version == 4 ? lro->ipv4 : lro->ipv6) && headers->l4 != 0 &&
	       headers->protocol == IPPROTO_TCP && headers->l3 <= MAX_L2_HEADER &&
	       !headers->ip_options && headers->ip_end > headers->payload &&
	       (frame[headers->l4 + TCP_FLAGS] & ~TH_PUSH) == TH_ACK &&
	       checksum_l3_ok(frame, arrival->length, headers) &&
	       checksum_l4_ok(frame, arrival->length, headers);
}

static bool
is_last(const struct arrival *arrival)
{
	return (arrival->frame[arrival->layers.outer.l4 + TCP_FLAGS] & TH_PUSH) ||
	       payload_length(arrival) < MODEL_MIN_LRO_MSS;
}

/* Whether the headers differ only in lengths, checksums, and what the CQE reports. */
static bool
has_same_headers(const struct arrival *first, const struct arrival *next)
{
	const struct headers *headers = &first->layers.outer;
	const uint32_t l3 = headers->l3, l4 = headers->l4;
	const bool ipv4 = headers->ip_version == 4;
	const struct {
		uint32_t start, end;
	} fixed[] = {
		{0, l3 + (ipv4 ? IPV4_LENGTH : IPV6_LENGTH)},
		{l3 + (ipv4 ? IPV4_FRAGMENT : IPV6_NEXT), l3 + (ipv4 ? IPV4_TTL : IPV6_HOP_LIMIT)},
		{headers_addresses(headers), l4 + TCP_SEQUENCE},
		{l4 + TCP_DATA_OFFSET, l4 + TCP_FLAGS},
		{l4 + TCP_HEADER_SIZE, headers->payload},
	};

	if (next->layers.outer.payload != headers->payload)
		return false;
	for (size_t i = 0; i < sizeof(fixed) / sizeof(fixed[0]); i++)
		if (memcmp(first->frame + fixed[i].start, next->frame + fixed[i].start,
			   fixed[i].end - fixed[i].start) != 0)
			return false;
	return true;
}

static bool
continues(const struct session *session, const struct lro *lro, const struct arrival *next)
{
	const struct arrival *first = &session->first;
	const struct headers *headers = &first->layers.outer;
	const uint32_t sequence = load_be32(first->frame + headers->l4 + TCP_SEQUENCE);

	return lro == session->lro && next->flow_tag == first->flow_tag &&
	       session->merge.segments < UINT8_MAX && has_same_headers(first, next) &&
	       load_be32(next->frame + headers->l4 + TCP_SEQUENCE) ==
		       sequence + (first->length - headers->payload) &&
	       first->length - headers->l4 + payload_length(next) <= lro->max_ip_payload;
}

static void
note_segment(struct merge *merge, const struct arrival *arrival)
{
	const struct headers *headers = &arrival->layers.outer;
	const uint8_t *ip = arrival->frame + headers->l3, *tcp = arrival->frame + headers->l4;

	merge->segments++;
	merge->min_ttl =
		MIN(merge->min_ttl, ip[headers->ip_version == 4 ? IPV4_TTL : IPV6_HOP_LIMIT]);
	merge->push = tcp[TCP_FLAGS] & TH_PUSH;
	merge->window = load_be16(tcp + TCP_WINDOW);
	merge->acknowledgment = load_be32(tcp + TCP_ACKNOWLEDGMENT);
}

static void
close_session(struct session *session)
{
	if (session->rq != NULL)
		rq_receive(session->rq, &session->first);
	session->rq = NULL;
}

/* With NULL it finds a free session. */
static struct session *
find_session(const struct rq *rq)
{
	for (unsigned int i = 0; i < sessions_used; i++)
		if (sessions[i].rq == rq)
			return &sessions[i];
	return rq == NULL && sessions_used < MAX_SESSIONS ? &sessions[sessions_used++] : NULL;
}

/* A session needs a WQE from its start, so that frames without one are counted singly. */
static bool
open_session(const struct lro *lro, struct rq *rq, const struct arrival *arrival)
{
	struct session *session;

	if (is_last(arrival) || arrival->layers.outer.ip_end != arrival->length || !rq_has_wqe(rq))
		return false;
	session = find_session(NULL);
	if (session == NULL)
		return false;
	session->rq = rq;
	session->lro = lro;
	session->first = *arrival;
	session->first.frame = memcpy(session->frame, arrival->frame, arrival->length);
	session->first.merge = &session->merge;
	session->merge = (struct merge){.min_ttl = UINT8_MAX};
	note_segment(&session->merge, arrival);
	return true;
}

/* The first segment's headers stay as they are. Software corrects them from the CQE. */
static void
append(struct session *session, const struct arrival *arrival)
{
	memcpy(session->frame + session->first.length,
	       arrival->frame + arrival->layers.outer.payload, payload_length(arrival));
	session->first.length += payload_length(arrival);
	note_segment(&session->merge, arrival);
	if (is_last(arrival))
		close_session(session);
}

void
lro_receive(const struct lro *lro, struct rq *rq, struct arrival *arrival)
{
	struct session *session = find_session(rq);
	const bool plain = is_plain_segment(lro, arrival);

	if (session != NULL && plain && continues(session, lro, arrival)) {
		append(session, arrival);
		return;
	}
	if (session != NULL)
		close_session(session);
	arrival->merge = NULL;
	if (!plain || !open_session(lro, rq, arrival))
		rq_receive(rq, arrival);
}

void
lro_flush(void)
{
	for (unsigned int i = 0; i < sessions_used; i++)
		close_session(&sessions[i]);
	sessions_used = 0;
}
