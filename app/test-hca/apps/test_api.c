/* SPDX-License-Identifier: BSD-3-Clause */

/* rte_pmd_hca.h as an application uses it: linked, with no -d. It runs under hca-sim. */

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>
#include <infiniband/verbs.h>

#include <rte_dev.h>
#include <rte_eal.h>
#include <rte_ethdev.h>
#include <rte_pmd_hca.h>
#include <rte_string_fns.h>

static uint16_t
probe(const char *name, const char *arguments)
{
	uint16_t port;

	assert_int_equal(rte_eal_hotplug_add("vdev", name, arguments), 0);
	assert_int_equal(rte_eth_dev_get_port_by_name(name, &port), 0);
	return port;
}

static uint64_t
clock_by_verbs(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device_attr_ex attr;
	struct ibv_context *context;

	assert_non_null(devices);
	context = ibv_open_device(devices[0]);
	assert_non_null(context);
	assert_int_equal(ibv_query_device_ex(context, NULL, &attr), 0);
	ibv_close_device(context);
	ibv_free_device_list(devices);
	return attr.hca_core_clock;
}

static void
test_each_port_names_its_adapter(void **state __rte_unused)
{
	/*
	 * Port 0 gets adapter 1 and the reverse, so a port's number or name cannot give the answer.
	 */
	uint16_t first = probe("net_hca0", "ibdev=mlx5_1");
	uint16_t second = probe("net_hca1", "pci=0000:a0:00.0");
	struct rte_pmd_hca_adapter adapter;
	struct rte_eth_dev_info info;

	assert_int_equal(rte_pmd_hca_get_adapter(first, &adapter), 0);
	assert_string_equal(adapter.ibdev, "mlx5_1");
	assert_string_equal(adapter.pci, "0000:a1:00.0");
	assert_int_equal(rte_pmd_hca_get_adapter(second, &adapter), 0);
	assert_string_equal(adapter.ibdev, "mlx5_0");
	assert_string_equal(adapter.pci, "0000:a0:00.0");
	assert_int_not_equal(adapter.clock_khz, 0);
	assert_int_equal(adapter.clock_khz, clock_by_verbs());
	assert_int_equal(rte_eth_dev_info_get(first, &info), 0);
	assert_string_equal(info.driver_name, RTE_PMD_HCA_DRIVER_NAME);

	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_hca0"), 0);
	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_hca1"), 0);
}

static void
test_errors(void **state __rte_unused)
{
	uint16_t ours = probe("net_hca0", "ibdev=mlx5_0");
	uint16_t foreign = probe("net_null0", "");
	struct rte_pmd_hca_adapter adapter;

	assert_int_equal(rte_pmd_hca_get_adapter(ours, NULL), -EINVAL);
	assert_int_equal(rte_pmd_hca_get_adapter(foreign, &adapter), -ENOTSUP);
	assert_int_equal(rte_pmd_hca_get_adapter(UINT16_MAX, &adapter), -ENODEV);
	assert_int_equal(rte_eal_hotplug_remove("vdev", "net_hca0"), 0);
	assert_int_equal(rte_pmd_hca_get_adapter(ours, &adapter), -ENODEV);
}

/* A card leaves the 20 bytes before an IPv4 header as they were, where hca-sim clears them. */
static void
test_an_ipv4_sender_is_found_behind_a_stale_ipv6_header(void **state __rte_unused)
{
	/* This is the IPv4 header of a Soft-RoCE datagram from 10.77.0.2. */
	static const uint8_t ipv4[] = {0x45, 0x00, 0x00, 0x74, 0xcc, 0x01, 0x40, 0x00, 0x40, 0x11,
				       0x59, 0xdb, 0x0a, 0x4d, 0x00, 0x02, 0x0a, 0x4d, 0x00, 0x01};
	static const uint8_t gid[RTE_PMD_HCA_GID_SIZE] = {[10] = 0xff, 0xff, 10, 77, 0, 2};
	uint8_t header[RTE_PMD_HCA_NETWORK_HEADER] = {0x60, [8] = 0xfe, 0x80};
	struct rte_mbuf mbuf = {.buf_addr = header, .data_off = sizeof(header)};
	const struct rte_pmd_hca_message message = {.mbuf = &mbuf, .source_qpn = 7};
	struct rte_pmd_hca_endpoint sender;

	memcpy(&header[sizeof(header) - sizeof(ipv4)], ipv4, sizeof(ipv4));
	rte_pmd_hca_message_sender(&message, &sender);
	assert_memory_equal(sender.gid, gid, sizeof(gid));

	/* With a wrong checksum, those bytes are the addresses of an IPv6 header. */
	header[sizeof(header) - 1] ^= 1;
	rte_pmd_hca_message_sender(&message, &sender);
	assert_memory_equal(sender.gid, &header[8], sizeof(sender.gid));
}

int
main(void)
{
	char line[] = "test_api --no-huge -m 64 --no-shconf --no-telemetry --no-pci";
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_port_names_its_adapter),
		cmocka_unit_test(test_errors),
		cmocka_unit_test(test_an_ipv4_sender_is_found_behind_a_stale_ipv6_header),
	};
	char *words[8];
	int failed;

	if (rte_eal_init(rte_strsplit(line, sizeof(line), words, RTE_DIM(words), ' '), words) < 0)
		return EXIT_FAILURE;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	rte_eal_cleanup();
	return failed;
}
