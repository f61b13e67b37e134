/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_ether.h>
#include <rte_ip.h>
#include <rte_tcp.h>
#include <rte_udp.h>

#include "shape.h"

static unsigned int
network_len(enum network network)
{
	return network == IPV4 ? sizeof(struct rte_ipv4_hdr) : sizeof(struct rte_ipv6_hdr);
}

struct offsets
shape_offsets(const struct shape *shape, bool on_wire)
{
	/* From the end of the outer IP header to the inner one. */
	static const uint8_t tunnel_len[TUNNELS] = {
		[VXLAN] = 8 + 8 + RTE_ETHER_HDR_LEN,
		[GENEVE] = 8 + 8 + RTE_ETHER_HDR_LEN,
		[GRE] = 4 + RTE_ETHER_HDR_LEN,
		[VXLAN_ON_ODD_PORT] = 8 + 8 + RTE_ETHER_HDR_LEN,
	};
	unsigned int tags = shape->tags + (on_wire && shape->insert_tag);
	struct offsets at = {.l3 = RTE_ETHER_HDR_LEN + tags * RTE_VLAN_HLEN};

	if (shape->tunnel != NO_TUNNEL) {
		at.outer_l3 = at.l3;
		at.outer_l4 = at.outer_l3 + network_len(shape->outer_network);
		at.l3 = at.outer_l4 + tunnel_len[shape->tunnel];
	}
	at.l4 = at.l3;
	at.payload = at.l3;
	if (shape->network == NOT_IP)
		return at;
	at.l4 += network_len(shape->network) + shape->network_options;
	at.payload = at.l4;
	if (shape->transport == UDP)
		at.payload += sizeof(struct rte_udp_hdr);
	else if (shape->transport == TCP)
		at.payload += sizeof(struct rte_tcp_hdr) + shape->tcp_options;
	return at;
}

static enum checksum
choose_sum(struct dice *dice, bool offloads)
{
	if (dice_one_in(dice, 12))
		return SUM_WRONG;
	return offloads && !dice_one_in(dice, 4) ? SUM_OFFLOADED : SUM_RIGHT;
}

static void
choose_ip_headers(struct dice *dice, struct shape *shape, bool tso)
{
	bool offloads = dice_one_in(dice, 2);

	shape->network = DICE_PICK(dice, IPV4, IPV4, IPV6);
	shape->transport = tso ? TCP : DICE_PICK(dice, UDP, UDP, UDP, TCP, TCP, OTHER_TRANSPORT);
	shape->network_options = dice_one_in(dice, 8) ? 8 : 0;
	shape->tcp_options = DICE_PICK(dice, 0, 0, 4, 12);
	if (dice_one_in(dice, 5)) {
		shape->tunnel = dice_between(dice, VXLAN, TUNNELS - 1);
		shape->outer_network = DICE_PICK(dice, IPV4, IPV6);
	}
	if (shape->outer_network == IPV4)
		shape->outer_sum = tso ? SUM_OFFLOADED : choose_sum(dice, offloads);
	if (shape->network == IPV4)
		shape->network_sum = tso ? SUM_OFFLOADED : choose_sum(dice, offloads);
	if (shape->transport != OTHER_TRANSPORT)
		shape->transport_sum = tso ? SUM_OFFLOADED : choose_sum(dice, offloads);
}

static void
choose_storage(struct dice *dice, struct shape *shape)
{
	shape->storage = dice_one_in(dice, 3) ? dice_below(dice, STORAGES) : PLAIN;
	shape->segs = 1;
	if (dice_one_in(dice, 8))
		shape->segs = dice_one_in(dice, 8) ? DICE_PICK(dice, 13, 30, 39, SHAPE_MAX_SEGS)
						   : dice_between(dice, 2, 6);
	shape->empty_segs = dice_one_in(dice, 4);
}

static struct shape
choose_kind(struct dice *dice)
{
	struct shape shape = {.mss = dice_one_in(dice, 40)};

	if (shape.mss != 0 || !dice_one_in(dice, 6))
		choose_ip_headers(dice, &shape, shape.mss != 0);
	shape.insert_tag = dice_one_in(dice, 8);
	shape.tags = dice_one_in(dice, 8) ? dice_between(dice, 1, 2 - shape.insert_tag) : 0;
	shape.tci = dice_one_in(dice, 8) ? 0 : dice_roll(dice);
	choose_storage(dice, &shape);
	return shape;
}

/*
 * Most payloads are short, for speed. Many lie where drivers have thresholds: at the shortest and
 * longest lengths, and near multiples of 64 bytes.
 */
static uint32_t
choose_payload(struct dice *dice, uint32_t headers, uint32_t max_len)
{
	uint32_t len;

	switch (dice_below(dice, 64)) {
	case 0:
		len = max_len - dice_below(dice, 6);
		break;
	case 1:
		len = dice_between(dice, headers, max_len);
		break;
	case 2:
		len = 64 * dice_between(dice, 1, max_len / 64) + dice_below(dice, 7) - 2;
		break;
	case 3 ... 10:
		len = headers + dice_below(dice, 300);
		break;
	case 11 ... 26:
		len = headers + dice_below(dice, 8);
		break;
	default:
		len = headers + dice_below(dice, 64);
	}
	len = RTE_MIN(len, max_len);
	return len > headers ? len - headers : 0;
}

static void
choose_lengths(struct shape_source *source, struct shape *shape)
{
	struct dice *dice = &source->dice;
	uint32_t headers = shape_offsets(shape, true).payload;
	uint32_t frames, last;

	shape->payload = choose_payload(dice, headers, source->max_len);
	if (shape->mss == 0)
		return;
	shape->mss = RTE_MAX(shape->payload, 1);
	frames = dice_between(dice, 1, dice_one_in(dice, 32) ? 64 : 4);
	frames = RTE_MIN(frames, source->max_frames);
	frames = RTE_MIN(frames, (uint32_t)SHAPE_MAX_PAYLOAD / shape->mss);
	last = dice_one_in(dice, 3) ? shape->mss : dice_between(dice, 0, shape->mss);
	shape->payload = (frames - 1) * shape->mss + last;
}

/* A packet that differs from its neighbours in one respect is the likeliest to fool a fast path. */
static struct shape
choose_odd_one(struct shape_source *source)
{
	struct dice *dice = &source->dice;
	struct shape shape = source->usual;

	switch (dice_below(dice, 6)) {
	case 0 ... 1:
		shape.storage = dice_below(dice, MIXED);
		break;
	case 2:
		choose_storage(dice, &shape);
		break;
	case 3:
		shape.tci = dice_roll(dice);
		shape.defect = source->defects ? dice_below(dice, DEFECTS) : SOUND;
		break;
	default:
		shape = choose_kind(dice);
	}
	return shape;
}

/* Adjusts the rest of the shape, so that its defect really makes the packet unsendable. */
static void
fit_defect(const struct shape_source *source, struct shape *shape)
{
	if (shape->defect >= MSS_ZERO && shape->defect <= L4_LEN_LIES) {
		shape->network = IPV4;
		shape->transport = TCP;
		shape->mss = 100;
		shape->payload = 200;
	} else if (shape->defect != SOUND) {
		shape->mss = 0;
		if (shape->defect == TOO_LONG || shape->defect == UNREGISTERED)
			shape->payload = source->max_len - shape_offsets(shape, true).payload +
					 (shape->defect == TOO_LONG);
		else
			shape->payload = 2 * SHAPE_MAX_SEGS;
	}
}

struct shape
shape_next(struct shape_source *source)
{
	struct dice *dice = &source->dice;
	struct shape shape;

	if (source->run_left == 0) {
		source->usual = choose_kind(dice);
		source->run_left = dice_between(dice, 1, DICE_PICK(dice, 4, 40, 200));
		source->odd_one_in = DICE_PICK(dice, 2, 10, 40, 1000);
	}
	source->run_left--;
	shape = dice_one_in(dice, source->odd_one_in) ? choose_odd_one(source) : source->usual;
	shape.id = source->next_id++;
	shape.layout_seed = dice_roll(dice);
	shape.flow = shape.layout_seed % SHAPE_FLOWS;
	choose_lengths(source, &shape);
	fit_defect(source, &shape);
	return shape;
}
