/* SPDX-License-Identifier: BSD-3-Clause */

/* The settings and records that the control path refuses, and those that it rounds. */

#include <arpa/inet.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>

#include "control.h"

static uint8_t exposed[64];

static void
bad_queue_settings_are_refused(void **state __rte_unused)
{
	const uint16_t port = rig.ports[NEAR];
	struct rte_pmd_hca_srq *own = shared_queue(port, false), *srq = NULL;
	struct rte_mempool *tiny =
		rte_pktmbuf_pool_create("tiny", 1, 0, 0, RTE_PKTMBUF_HEADROOM, SOCKET_ID_ANY);
	const struct {
		struct rte_pmd_hca_qp_conf conf;
		const char *text;
	} cases[] = {
		{{.transport = RTE_PMD_HCA_XRC + 1}, "use RC, UC, UD or XRC"},
		{{.depth = UINT32_MAX}, "ask for at most"},
		{{.retries = 8}, "give retries up to 7"},
		{{.rnr_retries = 7}, "or 0 for no limit"},
		{{.transport = RTE_PMD_HCA_XRC, .masked_atomics = true}, "need RC"},
		{{.transport = RTE_PMD_HCA_XRC, .receive.pool = rig.pool}, "create shared ones"},
		{{.transport = RTE_PMD_HCA_XRC, .srq = own}, "create shared ones"},
		{{.receive.depth = 1}, "needs a pool"},
		{{.receive.pool = tiny}, "give them more room"},
		{{.receive = {rig.pool, UINT32_MAX, 0}}, "ask for at most"},
		{{.receive = {rig.pool, 0, UINT32_MAX}}, "use larger ones"},
		{{.receive.pool = rig.pool, .srq = own}, "give either a pool"},
		{{.srq = shared_queue(port, true)}, "not for XRC"},
		{{.srq = shared_queue(rig.ports[FAR], false)}, "of this port"},
	};
	const struct footprint before = footprint();
	struct rte_pmd_hca_qp *qp = NULL;

	for (size_t i = 0; i < RTE_DIM(cases); i++)
		EXPECT_REFUSAL(rte_pmd_hca_qp_create(port, &cases[i].conf, &qp), EINVAL,
			       cases[i].text);
	EXPECT_REFUSAL(rte_pmd_hca_qp_create(port, NULL, &qp), EINVAL, "needs its settings");
	EXPECT_REFUSAL(
		rte_pmd_hca_srq_create(port, &(struct rte_pmd_hca_receive_conf){0}, false, &srq),
		EINVAL, "needs a pool");
	EXPECT_REFUSAL(rte_pmd_hca_srq_create(
			       port, &(struct rte_pmd_hca_receive_conf){rig.pool, UINT32_MAX, 0},
			       false, &srq),
		       EINVAL, "ask for at most");
	assert_true(qp == NULL && srq == NULL);
	rte_pmd_hca_qp_destroy(NULL);
	assert_int_equal(rte_pmd_hca_srq_destroy(NULL), 0);
	expect_footprint(before);
	rte_mempool_free(tiny);
}

static void
bad_peers_are_not_resolved(void **state __rte_unused)
{
	const uint8_t ipv4[RTE_PMD_HCA_GID_SIZE] = {[10] = 0xff, 0xff, 192, 0, 2, 1};
	struct rte_pmd_hca_endpoint peer = {.gid = {0xfe, 0x80}, .qpn = RTE_BE32(1u << 24)};
	const uint16_t port = rig.ports[NEAR];
	struct rte_pmd_hca_address address;

	EXPECT_REFUSAL(rte_pmd_hca_resolve(port, NULL, &peer, &address), EINVAL, "24-bit qpn");
	peer.qpn = RTE_BE32(2);
	EXPECT_REFUSAL(rte_pmd_hca_resolve(port, ipv4, &peer, &address), EINVAL, "IP version");
	memcpy(peer.gid, ipv4, sizeof(ipv4));
	EXPECT_REFUSAL(rte_pmd_hca_resolve(port, NULL, &peer, &address), EADDRNOTAVAIL,
		       "ip address add");
}

static void
bad_regions_and_ports_are_refused(void **state __rte_unused)
{
	const size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *half = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const uint16_t port = rig.ports[NEAR];
	struct rte_pmd_hca_region *region = NULL;
	uint16_t foreign;

	EXPECT_REFUSAL(rte_pmd_hca_expose(port, exposed, 0, 0, &region), EINVAL,
		       "at least one byte");
	EXPECT_REFUSAL(rte_pmd_hca_expose(port, exposed, SIZE_MAX, 0, &region), EINVAL, "a range");
	EXPECT_REFUSAL(rte_pmd_hca_expose(port, exposed, 1, RTE_PMD_HCA_ZERO_BASED, &region),
		       EINVAL, "only a window");
	assert_int_equal(munmap(half + page, page), 0);
	EXPECT_REFUSAL(rte_pmd_hca_expose(port, half, page + 1, 0, &region), EFAULT,
		       "map them all");
	assert_int_equal(munmap(half, page), 0);
	EXPECT_REFUSAL(rte_pmd_hca_window_create(port, 0, &region), EINVAL, "the three types");

	assert_int_equal(rte_eal_hotplug_add("vdev", "net_null0", ""), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name("net_null0", &foreign), 0);
	EXPECT_REFUSAL(rte_pmd_hca_expose(foreign, exposed, 1, 0, &region), ENOTSUP, "probe the");
	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_null0"), 0);
	EXPECT_REFUSAL(rte_pmd_hca_window_create(foreign, RTE_PMD_HCA_WINDOW_1, &region), ENODEV,
		       "probe the");
	assert_null(region);
}

static void
bad_records_are_refused(void **state __rte_unused)
{
	const struct rte_pmd_hca_qp_conf conf = {.receive = {rig.pool, RECEIVES, 0}};
	const struct rig_pair pair = {.near = rig_create(rig.ports[NEAR], &conf),
				      .far = rig_create(rig.ports[FAR], &conf)};
	const struct rte_pmd_hca_endpoint good = endpoint_of(pair.far.qp);
	struct rte_pmd_hca_endpoint bad[] = {good, good, good, good, good, good, good};
	static const char *const texts[RTE_DIM(bad)] = {
		"make them the same", "big-endian", "big-endian",	"big-endian",
		"big-endian",	      "big-endian", "choose ours with",
	};

	bad[0].transport = RTE_PMD_HCA_UC;
	bad[1].mtu = RTE_BE16(128);
	bad[2].mtu = RTE_BE16(8192);
	bad[3].mtu = RTE_BE16(1500);
	bad[4].qpn = RTE_BE32(1 << 24);
	bad[5].psn = RTE_BE32(1 << 24);
	inet_pton(AF_INET6, "::ffff:192.0.2.2", bad[6].gid);
	for (size_t i = 0; i < RTE_DIM(bad); i++)
		EXPECT_REFUSAL(rte_pmd_hca_qp_connect(pair.near.qp, &bad[i]), EINVAL, texts[i]);
	EXPECT_REFUSAL(rte_pmd_hca_qp_connect(pair.near.qp, NULL), EINVAL,
		       "give the peer's record");
	EXPECT_REFUSAL(rte_pmd_hca_qp_abort(pair.near.qp, 0), ENOTCONN, "nothing to abort");
	assert_int_equal(rte_mempool_in_use_count(rig.pool), 0);
	rig_connect(pair.near.qp, pair.far.qp);
	expect_working(&pair);
}

static void
the_ring_is_a_power_of_two(void **state __rte_unused)
{
	static const uint32_t depths[][2] = {{0, 256}, {1, 32}, {33, 64}, {32768, 32768}};

	EACH_TRANSPORT(transport) {
		for (size_t i = 0; i < RTE_DIM(depths); i++) {
			const struct rig_end end =
				rig_create(rig.ports[NEAR],
					   &(struct rte_pmd_hca_qp_conf){.transport = transport,
									 .depth = depths[i][0]});

			assert_int_equal(end.blocks, depths[i][1]);
			assert_int_equal(info_of(end.qp).depth, depths[i][1]);
			assert_int_equal(info_of(end.qp).connected, transport == RTE_PMD_HCA_UD);
			rte_pmd_hca_qp_destroy(end.qp);
		}
	}
}

/*
 * Linux would round a limit of 7 reads up to 8. The peer is kept from answering, so every read that
 * was sent stays outstanding.
 */
static void
no_more_reads_leave_than_the_peer_serves(void **state __rte_unused)
{
	const struct rte_pmd_hca_qp_conf conf = {.ack_timeout_us = UINT32_MAX};
	struct rte_pmd_hca_qp *qp = rig_create(rig.ports[NEAR], &conf).qp;
	struct rte_pmd_hca_endpoint peer = endpoint_of(rig_create(rig.ports[FAR], &conf).qp);
	const long lost = rig_count("cable_lost.0");

	peer.max_reads = 7;
	assert_int_equal(rte_pmd_hca_qp_connect(qp, &peer), 0);
	rig_fault("lose,port=0,dir=tx,count=0");
	for (int i = 0; i < 16; i++)
		rig_post(qp, (struct rte_pmd_hca_request){.op = RTE_PMD_HCA_READ});
	rig_settle();
	assert_in_range(rig_count("cable_lost.0") - lost, 4, 7);
}

TEST_SUITE(settings)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(bad_queue_settings_are_refused),
		RIG_TEST(bad_peers_are_not_resolved),
		RIG_TEST(bad_regions_and_ports_are_refused),
		RIG_TEST(bad_records_are_refused),
		RIG_TEST(the_ring_is_a_power_of_two),
		RIG_TEST(no_more_reads_leave_than_the_peer_serves),
	};

	return RIG_RUN(tests);
}
