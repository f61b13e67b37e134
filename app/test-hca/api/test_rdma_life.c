/* SPDX-License-Identifier: BSD-3-Clause */

/* RDMA objects from creation to their port's end: settings, addresses, and failing commands. */

#include <arpa/inet.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "recovery.h"

#define DESCRIPTORS 64
#define RECEIVES 8

#define EXPECT_REFUSAL(call, error, text)         \
	do {                                      \
		assert_int_equal(call, -(error)); \
		assert_true(rig_logged(text));    \
	} while (0)

static uint8_t exposed[64];

struct footprint {
	long objects, allocations, mbufs;
};

static struct footprint
footprint(void)
{
	struct footprint now = {rig_count("objects"), 0, rte_mempool_in_use_count(rig.pool)};
	struct rte_malloc_socket_stats heap;

	assert_int_equal(rte_malloc_get_socket_stats(rte_socket_id_by_idx(0), &heap), 0);
	now.allocations = heap.alloc_count;
	return now;
}

static void
expect_footprint(struct footprint before)
{
	const struct footprint now = footprint();

	assert_int_equal(now.objects, before.objects);
	assert_int_equal(now.allocations, before.allocations);
	assert_int_equal(now.mbufs, before.mbufs);
}

static void
start_port(uint16_t port, uint16_t queues)
{
	assert_int_equal(rte_eth_dev_configure(port, queues, queues, &(struct rte_eth_conf){0}), 0);
	for (uint16_t i = 0; i < queues; i++) {
		assert_int_equal(
			rte_eth_rx_queue_setup(port, i, DESCRIPTORS, SOCKET_ID_ANY, NULL, rig.pool),
			0);
		assert_int_equal(rte_eth_tx_queue_setup(port, i, DESCRIPTORS, SOCKET_ID_ANY, NULL),
				 0);
	}
	assert_int_equal(rte_eth_dev_start(port), 0);
}

static struct rte_pmd_hca_endpoint
endpoint_of(struct rte_pmd_hca_qp *qp)
{
	struct rte_pmd_hca_endpoint endpoint;

	rte_pmd_hca_qp_endpoint(qp, &endpoint);
	return endpoint;
}

static struct rte_pmd_hca_srq *
shared_queue(uint16_t port, bool xrc)
{
	const struct rte_pmd_hca_receive_conf conf = {.pool = rig.pool, .depth = RECEIVES};
	struct rte_pmd_hca_srq *srq;

	assert_int_equal(rte_pmd_hca_srq_create(port, &conf, xrc, &srq), 0);
	return srq;
}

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

/* Linux would make 8 of 7. The peer is made deaf, so each read on the wire stays under way. */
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

/* The interfaces exist only in hca-sim's network namespace. */
static void
change_address(const char *verb, const char *address, const char *interface)
{
	char line[128], *words[8] = {0};
	int status;
	pid_t pid;

	snprintf(line, sizeof(line), "ip address %s %s dev %s", verb, address, interface);
	rte_strsplit(line, sizeof(line), words, RTE_DIM(words) - 1, ' ');
	assert_int_equal(posix_spawnp(&pid, words[0], NULL, NULL, words, environ), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static struct rte_pmd_hca_qp_conf
conf_with(const char *gid)
{
	struct rte_pmd_hca_qp_conf conf = {.receive = {rig.pool, RECEIVES, 0}};

	assert_int_equal(inet_pton(AF_INET6, gid, conf.gid), 1);
	return conf;
}

/* The table follows the kernel with a delay. */
static void
await_gid(uint16_t port, const char *gid, bool present)
{
	const struct rte_pmd_hca_qp_conf conf = conf_with(gid);
	const time_t since = time(NULL);

	for (;; rig_keep_waiting(since, gid)) {
		struct rte_pmd_hca_qp *qp = NULL;
		int ret = rte_pmd_hca_qp_create(port, &conf, &qp);

		rte_pmd_hca_qp_destroy(qp);
		if (ret == (present ? 0 : -EADDRNOTAVAIL))
			return;
	}
}

static struct rig_end
create_at(int side, const char *asked, const char *expected)
{
	const struct rte_pmd_hca_qp_conf conf = conf_with(asked);
	const struct rig_end end = rig_create(rig.ports[side], &conf);
	const struct rte_pmd_hca_endpoint endpoint = endpoint_of(end.qp);
	char text[INET6_ADDRSTRLEN];

	assert_string_equal(inet_ntop(AF_INET6, endpoint.gid, text, sizeof(text)), expected);
	return end;
}

static void
the_address_is_chosen_and_followed(void **state __rte_unused)
{
	static const char link_local[] = "fe80::ca:ff:fe00:0", near[] = "::ffff:192.0.2.1",
			  far[] = "::ffff:192.0.2.2";
	struct rte_pmd_hca_endpoint peer;
	struct rig_pair pair = {0};

	create_at(NEAR, "::", link_local);
	change_address("add", "192.0.2.1/24", "hca0");
	change_address("add", "192.0.2.2/24", "hca1");
	await_gid(rig.ports[NEAR], near, true);
	await_gid(rig.ports[FAR], far, true);
	create_at(NEAR, link_local, link_local);
	pair.near = create_at(NEAR, "::", near);
	pair.far = create_at(FAR, far, far);
	rig_connect(pair.near.qp, pair.far.qp);
	expect_working(&pair);

	change_address("delete", "192.0.2.1/24", "hca0");
	await_gid(rig.ports[NEAR], near, false);
	assert_true(rig_logged("no RoCEv2 address ::ffff:192.0.2.1; "));
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
	peer = endpoint_of(pair.far.qp);
	EXPECT_REFUSAL(rte_pmd_hca_qp_connect(pair.near.qp, &peer), EADDRNOTAVAIL,
		       "ip address add");

	/* Another address takes its place in the table. */
	change_address("add", "198.51.100.1/24", "hca0");
	await_gid(rig.ports[NEAR], "::ffff:198.51.100.1", true);
	change_address("add", "192.0.2.1/24", "hca0");
	await_gid(rig.ports[NEAR], near, true);
	reconnect(&pair);
	expect_working(&pair);
}

static void
a_connection_keeps_within_the_mtu(void **state __rte_unused)
{
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	const struct rig_pair datagrams =
		rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = RTE_PMD_HCA_UD});
	const struct rte_pmd_hca_endpoint old = endpoint_of(pair.far.qp);
	struct rte_eth_conf conf = {.rxmode.mtu = 700};

	assert_int_equal(info_of(pair.near.qp).mtu, 1024);
	assert_int_equal(rte_eth_dev_configure(rig.ports[NEAR], 1, 1, &conf), 0);
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
	EXPECT_REFUSAL(rte_pmd_hca_qp_connect(pair.near.qp, &old), EMSGSIZE,
		       "exchange new records");
	reconnect(&pair);
	reconnect(&datagrams);
	assert_int_equal(info_of(pair.near.qp).mtu, 512);
	assert_int_equal(info_of(pair.far.qp).mtu, 512);
	assert_int_equal(info_of(datagrams.near.qp).mtu, 512);
	expect_working(&pair);
	assert_int_equal(rte_eth_dev_set_mtu(rig.ports[NEAR], RTE_ETHER_MTU), 0);
}

static void
a_connection_outlasts_starts_and_stops(void **state __rte_unused)
{
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});

		for (uint16_t queues = 1; queues <= 2; queues++) {
			for (int side = NEAR; side <= FAR; side++) {
				expect_working(&pair);
				start_port(rig.ports[side], queues);
			}
			for (int side = NEAR; side <= FAR; side++) {
				expect_working(&pair);
				assert_int_equal(rte_eth_dev_stop(rig.ports[side]), 0);
			}
		}
		/* So that every receive is one from after the last stop. */
		for (uint32_t i = 0; i <= DESCRIPTORS; i++)
			expect_working(&pair);
		rig_pair_close(&pair);
	}
}

static void
ethernet_outlasts_the_last_queue_pair(void **state __rte_unused)
{
	struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});
	uint8_t frame[RTE_ETHER_MIN_LEN];
	struct rte_mbuf *m;

	start_port(rig.ports[NEAR], 1);
	start_port(rig.ports[FAR], 1);
	rig_pair_close(&pair);
	memset(frame, UINT8_MAX, sizeof(frame));
	m = rig_mbuf(rig.pool, frame, sizeof(frame), sizeof(frame));
	assert_int_equal(rte_eth_tx_burst(rig.ports[NEAR], 0, &m, 1), 1);
	rig_settle();
	assert_int_equal(rte_eth_rx_burst(rig.ports[FAR], 0, &m, 1), 1);
	rig_expect_bytes(m, frame, sizeof(frame));
	rte_pktmbuf_free(m);
}

static void
make_everything_live(void)
{
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});

		/* One message waits to be taken, and one to leave. */
		for (int i = 0; i < 2; i++) {
			rig_settle();
			rig_post(pair.near.qp,
				 rig_addressed(&pair,
					       (struct rte_pmd_hca_request){
						       .mbuf = rig_mbuf(rig.pool, "ab", 2, 1)}));
		}
	}
	for (int side = NEAR; side <= FAR; side++) {
		const uint16_t port = rig.ports[side];

		rig_create(port, &(struct rte_pmd_hca_qp_conf){.srq = shared_queue(port, false)});
		rig_expose(port, exposed, sizeof(exposed), RTE_PMD_HCA_REMOTE_WRITE);
		rig_window(port, RTE_PMD_HCA_WINDOW_2);
	}
}

static void
a_reset_and_a_close_take_everything_away(void **state __rte_unused)
{
	const struct footprint before = footprint();
	struct rig_pair pair;

	make_everything_live();
	assert_int_equal(rte_eth_dev_reset(rig.ports[NEAR]), 0);
	assert_int_equal(rte_eth_dev_reset(rig.ports[FAR]), 0);
	expect_footprint(before);
	pair = rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = RTE_PMD_HCA_XRC});
	expect_working(&pair);

	make_everything_live();
	assert_int_equal(rte_eth_dev_close(rig.ports[NEAR]), 0);
	assert_int_equal(rte_eth_dev_close(rig.ports[FAR]), 0);
	assert_int_equal(rig_count("objects"), 0);
}

static long
commands_to_start_and_stop(uint16_t port, long *objects)
{
	const long before = rig_count("commands");

	start_port(port, 1);
	*objects = rig_count("objects");
	assert_int_equal(rte_eth_dev_stop(port), 0);
	return rig_count("commands") - before;
}

static void
without_queues_rdma_costs_nothing(void **state __rte_unused)
{
	long commands, objects, objects_later;
	struct footprint before;

	/* A port is a context with one protection domain. */
	assert_int_equal(rig_count("objects"), RTE_DIM(rig.ports));
	commands_to_start_and_stop(rig.ports[NEAR], &objects);
	commands = commands_to_start_and_stop(rig.ports[NEAR], &objects);
	before = footprint();
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});
		struct rte_pmd_hca_region *window =
			rig_window(rig.ports[NEAR], RTE_PMD_HCA_WINDOW_1);

		expect_working(&pair);
		rig_pair_close(&pair);
		assert_int_equal(rte_pmd_hca_region_destroy(window), 0);
		expect_footprint(before);
	}
	assert_int_equal(commands_to_start_and_stop(rig.ports[NEAR], &objects_later), commands);
	assert_int_equal(objects_later, objects);
}

/* One of each kind of object, on the far port. */
struct objects {
	struct rte_pmd_hca_srq *srq;
	struct rte_pmd_hca_qp *qp;
	struct rte_pmd_hca_region *regions[2];
};

/* Stops at the first failure. */
static int
create_objects(struct objects *made, enum rte_pmd_hca_transport transport, bool shared)
{
	const struct rte_pmd_hca_receive_conf receive = {rig.pool, RECEIVES, 0};
	struct rte_pmd_hca_qp_conf conf = {.transport = transport};
	const bool xrc = transport == RTE_PMD_HCA_XRC;
	const uint16_t port = rig.ports[FAR];
	int ret = shared ? rte_pmd_hca_srq_create(port, &receive, xrc, &made->srq) : 0;

	if (!xrc && shared)
		conf.srq = made->srq;
	else if (!xrc)
		conf.receive = receive;
	if (ret == 0)
		ret = rte_pmd_hca_qp_create(port, &conf, &made->qp);
	if (ret == 0)
		ret = rte_pmd_hca_expose(port, exposed, sizeof(exposed), 0, &made->regions[0]);
	return ret != 0 ? ret
			: rte_pmd_hca_window_create(port, RTE_PMD_HCA_WINDOW_2, &made->regions[1]);
}

static void
destroy_objects(const struct objects *made)
{
	rte_pmd_hca_qp_destroy(made->qp);
	assert_int_equal(rte_pmd_hca_srq_destroy(made->srq), 0);
	for (size_t i = 0; i < RTE_DIM(made->regions); i++)
		if (rte_pmd_hca_region_destroy(made->regions[i]) != 0)
			assert_int_equal(rte_pmd_hca_region_destroy(made->regions[i]), 0);
}

/* Returns the count of faults so far. */
static long
fail_command(int after)
{
	char fault[64];

	snprintf(fault, sizeof(fault), "command,destroy=1,after=%d", after);
	rig_fault(fault);
	return rig_count("faults");
}

static bool
has_struck(long faults)
{
	rig_fault("clear");
	return rig_count("faults") != faults;
}

static void
each_command_of_a_life_fails_in_turn(void **state __rte_unused)
{
	const struct footprint before = footprint();

	EACH_TRANSPORT(transport) {
		for (int shared = 0; shared <= 1; shared++) {
			int failures = 0;
			bool struck = true;

			for (int n = 0; struck; n++) {
				const long faults = fail_command(n);
				struct objects made = {0};
				int ret = create_objects(&made, transport, shared);

				destroy_objects(&made);
				struck = has_struck(faults);
				if (ret != 0)
					EXPECT_REFUSAL(ret, ENOMEM, "give EAL more memory");
				failures += ret != 0;
				expect_footprint(before);
			}
			/* At least the memory, a CQ, the queue pair and the two regions. */
			assert_true(failures >= 5);
		}
	}
}

static bool
fail_reconnect(const struct rig_pair *pair, int after, int *failures)
{
	const bool datagrams = pair->to.qpn != 0;
	struct rte_pmd_hca_endpoint near, far;
	struct rte_pmd_hca_message none;
	struct footprint before;
	long faults;
	bool struck;
	int ret;

	assert_int_equal(rte_pmd_hca_qp_abort(pair->near.qp, 0), 0);
	assert_int_equal(rte_pmd_hca_qp_abort(pair->far.qp, 0), 0);
	near = endpoint_of(pair->near.qp);
	far = endpoint_of(pair->far.qp);
	assert_int_equal(rte_pmd_hca_qp_connect(pair->near.qp, datagrams ? NULL : &far), 0);
	assert_int_equal(discard_far_messages(pair), 0);
	before = footprint();
	faults = fail_command(after);
	ret = rte_pmd_hca_qp_connect(pair->far.qp, datagrams ? NULL : &near);
	struck = has_struck(faults);
	if (ret != 0) {
		EXPECT_REFUSAL(ret, ENOMEM, "cannot ");
		++*failures;
		assert_false(info_of(pair->far.qp).connected);
		assert_int_equal(rte_pmd_hca_qp_receive(pair->far.qp, &none, 1), 0);
		expect_footprint(before);
		assert_int_equal(rte_pmd_hca_qp_connect(pair->far.qp, datagrams ? NULL : &near), 0);
	}
	expect_working(pair);
	return struck;
}

static void
each_command_of_a_connect_fails_in_turn(void **state __rte_unused)
{
	EACH_TRANSPORT(transport) {
		const struct rig_pair pair =
			rig_pair_open((struct rte_pmd_hca_qp_conf){.transport = transport});
		int failures = 0;

		for (int n = 0; fail_reconnect(&pair, n, &failures); n++)
			;
		/* At least the changes to ERR, RESET, INIT, RTR and RTS. */
		assert_true(failures >= 5);
		rig_pair_close(&pair);
	}
}

static void
a_failed_abort_can_be_repeated(void **state __rte_unused)
{
	const struct rig_pair pair = rig_pair_open((struct rte_pmd_hca_qp_conf){0});

	rig_post(pair.near.qp, (struct rte_pmd_hca_request){.id = 1});
	rig_fault("command,count=0");
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 1), -ENOMEM);
	rig_fault("clear");
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 2), 0);
	rig_expect_completion(pair.near.qp, 1, RTE_PMD_HCA_ABORTED);
	assert_int_equal(info_of(pair.near.qp).abort_cause, 1);
}

/* Returns a list of all that was free. */
static void *
take_the_heap(void)
{
	void *list = NULL, *piece;

	for (size_t size = (size_t)1 << 30; size >= RTE_CACHE_LINE_SIZE; size /= 2) {
		for (; (piece = rte_malloc(NULL, size, 0)) != NULL; list = piece)
			*(void **)piece = list;
	}
	return list;
}

/* Returns whether both fit. */
static bool
create_in_what_is_left(void)
{
	const struct rte_pmd_hca_qp_conf conf = {.receive = {rig.pool, 1024, 0}};
	const struct footprint before = footprint();
	struct rte_pmd_hca_srq *srq = NULL;
	struct rte_pmd_hca_qp *qp = NULL;
	int ret = rte_pmd_hca_qp_create(rig.ports[NEAR], &conf, &qp);

	if (ret != 0)
		EXPECT_REFUSAL(ret, ENOMEM, "give EAL more");
	rte_pmd_hca_qp_destroy(qp);
	ret = rte_pmd_hca_srq_create(rig.ports[NEAR], &conf.receive, false, &srq);
	if (ret != 0)
		EXPECT_REFUSAL(ret, ENOMEM, "give EAL more");
	assert_int_equal(rte_pmd_hca_srq_destroy(srq), 0);
	expect_footprint(before);
	return qp != NULL && srq != NULL;
}

static void
dpdks_memory_runs_out(void **state __rte_unused)
{
	size_t withheld = 1 << 20;
	void *reserve = rte_malloc(NULL, withheld, 0), *taken = take_the_heap();

	assert_false(create_in_what_is_left());
	do {
		rte_free(reserve);
		withheld -= 4096;
		reserve = rte_malloc(NULL, withheld, 0);
		assert_non_null(reserve);
	} while (!create_in_what_is_left());
	rte_free(reserve);
	while (taken != NULL) {
		void *next = *(void **)taken;

		rte_free(taken);
		taken = next;
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(without_queues_rdma_costs_nothing),
		RIG_TEST(bad_queue_settings_are_refused),
		RIG_TEST(bad_peers_are_not_resolved),
		RIG_TEST(bad_regions_and_ports_are_refused),
		RIG_TEST(bad_records_are_refused),
		RIG_TEST(the_ring_is_a_power_of_two),
		RIG_TEST(no_more_reads_leave_than_the_peer_serves),
		RIG_TEST(a_connection_keeps_within_the_mtu),
		RIG_TEST(a_connection_outlasts_starts_and_stops),
		RIG_TEST(ethernet_outlasts_the_last_queue_pair),
		RIG_TEST(a_reset_and_a_close_take_everything_away),
		RIG_TEST(each_command_of_a_life_fails_in_turn),
		RIG_TEST(each_command_of_a_connect_fails_in_turn),
		RIG_TEST(a_failed_abort_can_be_repeated),
		RIG_TEST(dpdks_memory_runs_out),
		/* It leaves addresses behind. */
		RIG_TEST(the_address_is_chosen_and_followed),
	};

	return RIG_RUN(tests);
}
