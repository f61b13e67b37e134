/* SPDX-License-Identifier: BSD-3-Clause */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include <rte_mbuf_dyn.h>
#include <rte_mbuf_ptype.h>

#include "packet.h"

struct foreign_buffer {
	struct rte_mbuf_ext_shared_info shared;
	uint8_t data[];
};

static enum buffer_kind
buffer_by_name(const char *name)
{
	if (strcmp(name, "direct") == 0)
		return BUFFER_DIRECT;
	if (strcmp(name, "indirect") == 0)
		return BUFFER_INDIRECT;
	if (strcmp(name, "foreign") == 0)
		return BUFFER_FOREIGN;
	errx(EXIT_FAILURE, "no kind of buffer '%s'", name);
}

static void
parse_segment(struct segment_recipe *recipe, json_t *segment)
{
	int length, headroom = RTE_PKTMBUF_HEADROOM;
	const char *pool;
	json_t *buffer;

	unpack(segment, "{ss si s?i so}", "pool", &pool, "length", &length, "headroom", &headroom,
	       "buffer", &buffer);
	recipe->pool = pool_by_name(pool);
	recipe->buffer =
		json_is_string(buffer) ? buffer_by_name(json_string_value(buffer)) : BUFFER_PLACED;
	recipe->address = (void *)(uintptr_t)json_integer_value(buffer);
	recipe->length = length;
	recipe->headroom = headroom;
	if (recipe->buffer != BUFFER_FOREIGN && recipe->buffer != BUFFER_PLACED &&
	    headroom + length > rte_pktmbuf_data_room_size(recipe->pool))
		errx(EXIT_FAILURE, "%d bytes do not fit an mbuf of '%s'", length, pool);
}

void
packet_recipe_parse(struct packet_recipe *recipe, json_t *packet)
{
	int l2 = 0, l3 = 0, l4 = 0, mss = 0, outer_l2 = 0, outer_l3 = 0, vlan_tci = 0;
	int pkt_len = -1, nb_segs = -1, stale_next = 0;
	json_t *segments, *flags = NULL;
	size_t total = 0;
	const char *hex;

	unpack(packet, "{ss so s?o s?i s?i s?i s?i s?i s?i s?i s?i s?i s?b}", "data", &hex,
	       "segments", &segments, "flags", &flags, "l2_len", &l2, "l3_len", &l3, "l4_len", &l4,
	       "tso_segsz", &mss, "outer_l2_len", &outer_l2, "outer_l3_len", &outer_l3, "vlan_tci",
	       &vlan_tci, "pkt_len", &pkt_len, "nb_segs", &nb_segs, "stale_next", &stale_next);
	recipe->frame = bytes_from_hex(hex);
	recipe->ol_flags = flags_from_names(flags, rte_get_tx_ol_flag_name);
	recipe->tx_offload = rte_mbuf_tx_offload(l2, l3, l4, mss, outer_l3, outer_l2, 0);
	recipe->vlan_tci = vlan_tci;
	recipe->stale_next = stale_next;
	recipe->segment_count = json_array_size(segments);
	recipe->pkt_len = pkt_len < 0 ? recipe->frame.length : (size_t)pkt_len;
	recipe->nb_segs = nb_segs < 0 ? recipe->segment_count : (size_t)nb_segs;
	recipe->segments = allocate(recipe->segment_count, sizeof(*recipe->segments));
	for (size_t i = 0; i < recipe->segment_count; i++) {
		parse_segment(&recipe->segments[i], json_array_get(segments, i));
		total += recipe->segments[i].length;
	}
	if (recipe->segment_count == 0 || total != recipe->frame.length)
		errx(EXIT_FAILURE, "the segments do not add up to the frame");
}

void
packet_recipe_free(struct packet_recipe *recipe)
{
	free(recipe->frame.data);
	free(recipe->segments);
}

static struct rte_mbuf *
take_mbuf(struct rte_mempool *pool)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pool);

	if (mbuf == NULL)
		errx(EXIT_FAILURE, "pool '%s' is empty: are mbufs leaking?", pool->name);
	return mbuf;
}

static void
free_foreign_buffer(void *data __rte_unused, void *buffer)
{
	free(buffer);
}

/* If no address is given, the data lies in libc's heap, next to the shared information. */
static void
attach_external_buffer(struct rte_mbuf *mbuf, void *address, uint16_t size)
{
	struct foreign_buffer *buffer = allocate(1, sizeof(*buffer) + (address == NULL ? size : 0));

	buffer->shared.free_cb = free_foreign_buffer;
	buffer->shared.fcb_opaque = buffer;
	rte_mbuf_ext_refcnt_set(&buffer->shared, 1);
	rte_pktmbuf_attach_extbuf(mbuf, address == NULL ? buffer->data : address, RTE_BAD_IOVA,
				  size, &buffer->shared);
}

static struct rte_mbuf *
build_segment(const struct segment_recipe *recipe, const uint8_t *data)
{
	struct rte_mbuf *mbuf = take_mbuf(recipe->pool);

	if (recipe->buffer == BUFFER_FOREIGN || recipe->buffer == BUFFER_PLACED) {
		attach_external_buffer(mbuf, recipe->address, recipe->headroom + recipe->length);
	} else if (recipe->buffer == BUFFER_INDIRECT) {
		struct rte_mbuf *owner = take_mbuf(recipe->pool);

		rte_pktmbuf_attach(mbuf, owner);
		rte_pktmbuf_free(owner);
	}
	mbuf->data_off = recipe->headroom;
	mbuf->data_len = recipe->length;
	memcpy(rte_pktmbuf_mtod(mbuf, void *), data, recipe->length);
	return mbuf;
}

struct rte_mbuf *
packet_build(const struct packet_recipe *recipe)
{
	const uint8_t *data = recipe->frame.data;
	struct rte_mbuf *head = build_segment(&recipe->segments[0], data);
	struct rte_mbuf *tail = head;

	for (size_t i = 1; i < recipe->segment_count; i++) {
		data += tail->data_len;
		tail->next = build_segment(&recipe->segments[i], data);
		tail = tail->next;
	}
	if (recipe->stale_next) {
		tail->next = take_mbuf(recipe->segments[0].pool);
		rte_pktmbuf_free(tail->next);
	}
	head->nb_segs = recipe->nb_segs;
	head->pkt_len = recipe->pkt_len;
	head->ol_flags |= recipe->ol_flags;
	head->tx_offload = recipe->tx_offload;
	head->vlan_tci = recipe->vlan_tci;
	return head;
}

struct rte_mbuf *
packet_from_json(json_t *packet)
{
	struct packet_recipe recipe;
	struct rte_mbuf *mbuf;

	packet_recipe_parse(&recipe, packet);
	mbuf = packet_build(&recipe);
	packet_recipe_free(&recipe);
	return mbuf;
}

/* Returns NULL for a well-formed packet. */
static const char *
find_defect(const struct rte_mbuf *packet)
{
	const char *reason = NULL;

	if (rte_mbuf_check(packet, 1, &reason) != 0)
		return reason;
	for (; packet != NULL; packet = packet->next)
		if (packet->data_off + packet->data_len > packet->buf_len)
			return "data runs past the buffer";
	return NULL;
}

static void
describe_timestamp(json_t *description, const struct rte_mbuf *packet)
{
	int field = rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
	int flag = rte_mbuf_dynflag_lookup(RTE_MBUF_DYNFLAG_RX_TIMESTAMP_NAME, NULL);
	json_t *timestamp = json_null();

	if (field >= 0 && flag >= 0 && (packet->ol_flags & RTE_BIT64(flag)) != 0)
		timestamp = json_integer(*RTE_MBUF_DYNFIELD(packet, field, const json_int_t *));
	answer(description, "{so}", "timestamp", timestamp);
}

json_t *
packet_describe(const struct rte_mbuf *packet)
{
	const char *defect = find_defect(packet);
	json_t *description = json_object(), *lengths, *offsets, *pools;
	char flags[1024], type[256];
	uint8_t *copy;

	if (defect != NULL) {
		answer(description, "{ss}", "defect", defect);
		return description;
	}
	copy = allocate(packet->pkt_len, 1);
	lengths = json_array();
	offsets = json_array();
	pools = json_array();
	for (const struct rte_mbuf *segment = packet; segment != NULL; segment = segment->next) {
		json_array_append_new(lengths, json_integer(segment->data_len));
		json_array_append_new(offsets, json_integer(segment->data_off));
		json_array_append_new(pools, json_string(segment->pool->name));
	}
	answer(description, "{so so so}", "data",
	       bytes_to_hex(rte_pktmbuf_read(packet, 0, packet->pkt_len, copy), packet->pkt_len),
	       "segments", lengths, "headrooms", offsets);
	free(copy);
	answer(description, "{so}", "pools", pools);
	describe_timestamp(description, packet);

	rte_get_rx_ol_flag_list(packet->ol_flags, flags, sizeof(flags));
	rte_get_ptype_name(packet->packet_type, type, sizeof(type));
	answer(description, "{ss sI ss}", "rx_flags", flags, "ol_flags",
	       (json_int_t)packet->ol_flags, "type", type);
	answer(description, "{sI si si si}", "hash", (json_int_t)packet->hash.rss, "vlan_tci",
	       packet->vlan_tci, "port", packet->port, "refcnt", rte_mbuf_refcnt_read(packet));
	if (packet->ol_flags & RTE_MBUF_F_RX_FDIR_ID)
		answer(description, "{sI}", "mark", (json_int_t)packet->hash.fdir.hi);
	if (packet->ol_flags & RTE_MBUF_F_RX_LRO)
		answer(description, "{si si si si}", "tso_segsz", (int)packet->tso_segsz, "l2_len",
		       (int)packet->l2_len, "l3_len", (int)packet->l3_len, "l4_len",
		       (int)packet->l4_len);
	answer(description, "{sI}", "address", (json_int_t)(uintptr_t)packet->buf_addr);
	return description;
}

bool
packet_equals(const struct rte_mbuf *packet, const struct bytes *frame)
{
	const uint8_t *data = frame->data;

	if (find_defect(packet) != NULL || packet->pkt_len != frame->length)
		return false;
	for (; packet != NULL; packet = packet->next) {
		if (memcmp(rte_pktmbuf_mtod(packet, const void *), data, packet->data_len) != 0)
			return false;
		data += packet->data_len;
	}
	return true;
}

void
packet_spoil_and_free(struct rte_mbuf *packet)
{
	for (struct rte_mbuf *segment = packet; segment != NULL; segment = segment->next) {
		segment->ol_flags |= RTE_MBUF_F_FIRST_FREE - 1;
		segment->packet_type = UINT32_MAX;
		segment->hash.rss = UINT32_MAX;
		segment->pkt_len = UINT32_MAX;
		segment->data_len = UINT16_MAX;
		segment->data_off = 1;
		segment->port = RTE_MBUF_PORT_INVALID;
	}
	rte_pktmbuf_free(packet);
}
