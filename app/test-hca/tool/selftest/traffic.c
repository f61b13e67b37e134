/* SPDX-License-Identifier: BSD-3-Clause */

/* Sends parcels, and checks each frame that arrives against the reference. */

#include <string.h>

#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "selftest.h"

#define BURST 64U
#define NAP_US 50
#define CABLE_RETRY_MS 100
/* The shortest frame on a real cable, without the FCS. */
#define PADDED_LEN (RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN)

uint64_t
bed_deadline(const struct bed *bed)
{
	return rte_get_timer_cycles() + bed->timeout_s * rte_get_timer_hz();
}

bool
wait_until(uint64_t deadline)
{
	bool in_time = rte_get_timer_cycles() < deadline;

	rte_delay_us_sleep(NAP_US);
	return in_time;
}

void
bed_clear(struct bed *bed)
{
	bed->first_id += bed->count;
	bed->count = 0;
	bed->sent = 0;
	bed->frames_due = 0;
	bed->frames_arrived = 0;
}

struct parcel *
bed_add(struct bed *bed, struct shape shape)
{
	RTE_VERIFY(bed->count < MAX_PARCELS);
	shape.id = bed->first_id + bed->count;
	shape.layout_seed = scramble(bed->count);
	shape.flow = bed->count % SHAPE_FLOWS;
	bed->parcels[bed->count] = (struct parcel){.shape = shape};
	return &bed->parcels[bed->count++];
}

void
bed_add_many(struct bed *bed, struct shape shape, uint32_t count, enum fate fate)
{
	while (count-- > 0)
		bed_add(bed, shape)->fate = fate;
}

/* It leaves the id out, so that a failure reads the same in each mode. */
static const char *
describe(const struct parcel *parcel)
{
	static const char *const networks[] = {"raw", "IPv4", "IPv6"};
	static const char *const transports[] = {" UDP", " TCP", ""};
	static const char *const tunnels[TUNNELS] = {
		"", " in VXLAN", " in Geneve", " in GRE", " in VXLAN on port 8472", " in IP"};
	static char text[TEXT_LEN];
	const struct shape *shape = &parcel->shape;

	snprintf(text, sizeof(text), "%s%s%s of %u bytes, %u tags, MSS %u",
		 networks[shape->network],
		 shape->network == NOT_IP ? "" : transports[shape->transport],
		 tunnels[shape->tunnel], shape_offsets(shape, true).payload + shape->payload,
		 shape->tags + shape->insert_tag, shape->mss);
	return text;
}

int
parcel_expect(const struct parcel *parcel, const char *what, uint64_t found, uint64_t due)
{
	if (found == due)
		return 0;
	return fail(EIO, "%s: the %s is %#" PRIx64 ", not %#" PRIx64, describe(parcel), what, found,
		    due);
}

static void
flip_bits(const struct parcel *parcel, uint8_t *bytes)
{
	for (const struct flip *flip = parcel->flips; flip < parcel->flips + RTE_DIM(parcel->flips);
	     flip++) {
		if (flip->bits == 0)
			continue;
		bytes[flip->at] ^= flip->bits >> 8;
		bytes[flip->at + 1] ^= flip->bits;
	}
}

/* Our frames' destination addresses differ only in the group bit and the last byte. */
bool
is_stranger(const struct rte_mbuf *mbuf)
{
	struct rte_ether_addr ours = reference_address(0);

	return mbuf->data_len >= RTE_ETHER_ADDR_LEN &&
	       memcmp(rte_pktmbuf_mtod(mbuf, uint8_t *) + 1, ours.addr_bytes + 1,
		      RTE_ETHER_ADDR_LEN - 2) != 0;
}

static void
record(struct parcel *parcel, uint16_t queue, const struct rte_mbuf *mbuf)
{
	parcel->frames++;
	parcel->queue = queue;
	parcel->flags = mbuf->ol_flags;
	parcel->type = mbuf->packet_type;
	parcel->hash = mbuf->ol_flags & RTE_MBUF_F_RX_RSS_HASH ? mbuf->hash.rss : 0;
	parcel->mark = mbuf->ol_flags & RTE_MBUF_F_RX_FDIR_ID ? mbuf->hash.fdir.hi : 0;
	parcel->len = mbuf->pkt_len;
	parcel->segs = mbuf->nb_segs;
	parcel->first_len = mbuf->data_len;
}

static uint64_t
timestamp_of(const struct rte_mbuf *mbuf)
{
	int offset = rte_mbuf_dynfield_lookup(RTE_MBUF_DYNFIELD_TIMESTAMP_NAME, NULL);
	int bit = rte_mbuf_dynflag_lookup(RTE_MBUF_DYNFLAG_RX_TIMESTAMP_NAME, NULL);

	if (offset < 0 || bit < 0 || (mbuf->ol_flags & RTE_BIT64(bit)) == 0)
		return 0;
	return *RTE_MBUF_DYNFIELD(mbuf, offset, const rte_mbuf_timestamp_t *);
}

static int
accept_frame(struct bed *bed, uint16_t queue, const struct rte_mbuf *mbuf)
{
	static struct arrival arrival;
	const char *flaw = arrival_read(&arrival, mbuf);
	struct parcel *parcel;
	int frame;

	if (flaw != NULL)
		return fail(EIO, "queue %u gave a bad mbuf: %s", queue, flaw);
	if (arrival.id < bed->case_id)
		return 0;
	if (arrival.id - bed->first_id >= bed->sent)
		return fail(EIO, "a frame arrived that is not under way");
	parcel = &bed->parcels[arrival.id - bed->first_id];
	if (parcel->fate == IS_DROPPED)
		return fail(EIO, "%s: it arrived, and should have been dropped", describe(parcel));
	if (arrival.len == PADDED_LEN && parcel->shape.mss == 0)
		arrival.len = RTE_MIN(arrival.len, shape_bytes(&parcel->shape));
	flip_bits(parcel, arrival.bytes);
	frame = arrival_match(&arrival, &parcel->shape);
	if (frame < 0) {
		char how[TEXT_LEN];

		snprintf(how, sizeof(how), "%s", last_failure());
		return fail(EIO, "%s: %s", describe(parcel), how);
	}
	if ((uint32_t)frame != parcel->frames)
		return fail(EIO, "%s: its frame %d arrived %s", describe(parcel), frame,
			    (uint32_t)frame < parcel->frames ? "twice" : "too soon");
	/* Frames that a queue delivers are in the order in which they were sent. */
	if (parcel + 1 < bed->parcels + bed->sent && parcel[1].frames != 0 &&
	    parcel[1].queue == queue)
		return fail(EIO, "%s: it was overtaken", describe(parcel));
	record(parcel, queue, mbuf);
	if (bed->setup.rx_offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP)
		parcel->timestamp = timestamp_of(mbuf);
	bed->frames_arrived += parcel->fate == ARRIVES;
	bed->arrivals++;
	return 0;
}

int
bed_poll(struct bed *bed)
{
	int ret = 0;

	for (uint16_t queue = 0; queue < bed->setup.rx_queues && ret == 0; queue++) {
		struct rte_mbuf *burst[BURST];
		uint16_t count = rte_eth_rx_burst(bed->pair.receiver, queue, burst, BURST);

		for (uint16_t i = 0; i < count && ret == 0; i++)
			if (!is_stranger(burst[i]))
				ret = accept_frame(bed, queue, burst[i]);
		rte_pktmbuf_free_bulk(burst, count);
	}
	return ret;
}

/* Sends at least one parcel, and more while they make no more than so many frames. */
static int
send_burst(struct bed *bed, uint32_t most_frames)
{
	uint64_t deadline = bed_deadline(bed);
	struct rte_mbuf *burst[BURST];
	uint32_t count = 0, frames = 0, taken = 0;

	while (bed->sent < bed->count) {
		const struct parcel *parcel = &bed->parcels[bed->sent];

		frames += shape_frames(&parcel->shape);
		if (count != 0 && frames > most_frames)
			break;
		burst[count] = packet_make(&bed->maker, &parcel->shape);
		if (burst[count] == NULL) {
			rte_pktmbuf_free_bulk(burst, count);
			return fail(ENOMEM, "there is no mbuf left to send");
		}
		flip_bits(parcel, rte_pktmbuf_mtod(burst[count], uint8_t *));
		bed->frames_due += parcel->fate == ARRIVES ? shape_frames(&parcel->shape) : 0;
		bed->sent++;
		count++;
	}
	do
		taken += rte_eth_tx_burst(bed->pair.sender, 0, burst + taken, count - taken);
	while (taken < count && wait_until(deadline));
	rte_pktmbuf_free_bulk(burst + taken, count - taken);
	return taken == count ? 0 : fail(ETIMEDOUT, "the Tx queue takes no more packets");
}

int
bed_send(struct bed *bed)
{
	while (bed->sent < bed->count)
		TRY(send_burst(bed, BURST));
	return 0;
}

static int
report_loss(const struct bed *bed)
{
	struct rte_eth_stats tx = {0}, rx = {0};
	const struct parcel *lost = bed->parcels;

	while (lost->fate != ARRIVES || lost->frames == shape_frames(&lost->shape))
		lost++;
	rte_eth_stats_get(bed->pair.sender, &tx);
	rte_eth_stats_get(bed->pair.receiver, &rx);
	return fail(ETIMEDOUT,
		    "%s: it did not arrive (oerrors %" PRIu64 ", ierrors %" PRIu64
		    ", imissed %" PRIu64 ")",
		    describe(lost), tx.oerrors, rx.ierrors, rx.imissed);
}

static int
await_frames(struct bed *bed)
{
	uint64_t deadline = bed_deadline(bed);

	while (bed->frames_arrived < bed->frames_due) {
		uint32_t before = bed->arrivals;

		TRY(bed_poll(bed));
		if (bed->arrivals == before && !wait_until(deadline))
			return report_loss(bed);
	}
	return 0;
}

int
bed_exchange(struct bed *bed)
{
	/* A jumbo frame reserves 8 descriptors, and a driver may put off its refill. */
	uint32_t room = bed->setup.rx_descs / (bed->setup.rx_mtu > RTE_ETHER_MTU ? 32 : 4);

	TRY(await_frames(bed));
	while (bed->sent < bed->count) {
		TRY(send_burst(bed, RTE_MIN(room, BURST)));
		TRY(await_frames(bed));
	}
	return 0;
}

/* A card may drop frames for a while after it has reported its link up. */
int
bed_try_cable(struct bed *bed)
{
	uint64_t deadline = bed_deadline(bed);

	bed_clear(bed);
	bed->case_id = bed->first_id;
	/* Once the latest trial frame has arrived, no earlier one can still change a counter. */
	while (bed->count == 0 || bed->parcels[bed->count - 1].frames == 0) {
		uint64_t retry = rte_get_timer_cycles() +
				 rte_get_timer_hz() * CABLE_RETRY_MS / MS_PER_S * (bed->count + 1);
		struct parcel *latest = bed_add(bed, udp_shape(PADDED_LEN));

		if (rte_get_timer_cycles() > deadline)
			return fail(ENOLINK,
				    "no frame from %s reaches %s. Cable them to each other",
				    bed->devices[0].name, bed->devices[1].name);
		latest->fate = MAY_BE_LOST;
		TRY(bed_send(bed));
		while (latest->frames == 0 && wait_until(retry))
			TRY(bed_poll(bed));
		TRY(bed_poll(bed));
	}
	bed_clear(bed);
	bed->arrivals = 0;
	MUST(rte_eth_stats_reset(bed->pair.sender));
	MUST(rte_eth_stats_reset(bed->pair.receiver));
	return 0;
}
