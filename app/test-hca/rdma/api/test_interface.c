/* SPDX-License-Identifier: BSD-3-Clause */

/* Queue pairs follow the addresses and the MTU of the port's interface. */

#include <arpa/inet.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rte_ethdev.h>
#include <rte_string_fns.h>

#include "control.h"

/* The interfaces exist only in hca-sim's network namespace. */
static void
run_ip(const char *arguments)
{
	char line[128], *words[8] = {0};
	int status;
	pid_t pid;

	snprintf(line, sizeof(line), "ip %s", arguments);
	rte_strsplit(line, sizeof(line), words, RTE_DIM(words) - 1, ' ');
	assert_int_equal(posix_spawnp(&pid, words[0], NULL, NULL, words, environ), 0);
	assert_int_equal(waitpid(pid, &status, 0), pid);
	assert_int_equal(status, 0);
}

static void
change_address(const char *verb, const char *address, const char *interface)
{
	char arguments[100];

	snprintf(arguments, sizeof(arguments), "address %s %s dev %s", verb, address, interface);
	run_ip(arguments);
}

static struct rte_pmd_hca_qp_conf
conf_with(const char *gid)
{
	struct rte_pmd_hca_qp_conf conf = {.receive = {rig.pool, RECEIVES, 0}};

	assert_int_equal(inet_pton(AF_INET6, gid, conf.gid), 1);
	return conf;
}

/* Waits for a GID to come or go, because the GID table follows the kernel with a delay. */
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
	struct rte_eth_conf conf = {.rxmode.mtu = 700};
	struct rte_pmd_hca_endpoint old;

	assert_int_equal(info_of(pair.near.qp).mtu, 1024);
	/* The port's own MTU may fall, but the interface goes on carrying the connection. */
	assert_int_equal(rte_eth_dev_configure(rig.ports[NEAR], 1, 1, &conf), 0);
	assert_int_equal(rte_eth_dev_set_mtu(rig.ports[NEAR], 600), 0);
	reconnect(&pair);
	assert_int_equal(info_of(pair.near.qp).mtu, 1024);
	expect_working(&pair);

	old = endpoint_of(pair.far.qp);
	run_ip("link set hca0 mtu 700");
	assert_int_equal(rte_pmd_hca_qp_abort(pair.near.qp, 0), 0);
	EXPECT_REFUSAL(rte_pmd_hca_qp_connect(pair.near.qp, &old), EMSGSIZE,
		       "exchange new records");
	reconnect(&pair);
	reconnect(&datagrams);
	assert_int_equal(info_of(pair.near.qp).mtu, 512);
	assert_int_equal(info_of(pair.far.qp).mtu, 512);
	assert_int_equal(info_of(datagrams.near.qp).mtu, 512);
	expect_working(&pair);
	run_ip("link set hca0 mtu 1500");
}

TEST_SUITE(interface)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_connection_keeps_within_the_mtu),
		/* This test runs last, because it leaves addresses on the interfaces. */
		RIG_TEST(the_address_is_chosen_and_followed),
	};

	return RIG_RUN(tests);
}
