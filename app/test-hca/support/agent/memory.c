/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that get memory, give it back, and make it known to DPDK and to a port. */

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#include "agent.h"

struct area {
	void *start;
	size_t size;
};

/* The arguments of a command that takes an area, and perhaps a heap's name or a port. */
static struct area
unpack_area(json_t *args, const char **heap, int *port)
{
	json_int_t address, size;

	if (heap != NULL)
		unpack(args, "{sI sI ss}", "address", &address, "size", &size, "name", heap);
	else if (port != NULL)
		unpack(args, "{sI sI si}", "address", &address, "size", &size, "port", port);
	else
		unpack(args, "{sI sI}", "address", &address, "size", &size);
	return (struct area){(void *)(uintptr_t)address, size};
}

static int
answer_area(json_t *reply, const void *start, json_int_t size)
{
	answer(reply, "{sI sI}", "address", (json_int_t)(uintptr_t)start, "size", size);
	return 0;
}

static int
dpdk_result(int ret)
{
	return ret == 0 ? 0 : -rte_errno;
}

static int
cmd_malloc(json_t *args, json_t *reply)
{
	int socket = SOCKET_ID_ANY;
	json_int_t size;
	void *start;

	unpack(args, "{sI s?i}", "size", &size, "socket", &socket);
	start = rte_malloc_socket(NULL, size, 0, socket);
	return start == NULL ? -ENOMEM : answer_area(reply, start, size);
}

static int
cmd_free(json_t *args, json_t *reply __rte_unused)
{
	rte_free(unpack_area(args, NULL, NULL).start);
	return 0;
}

static int
cmd_mmap(json_t *args, json_t *reply)
{
	json_int_t size;
	void *start;

	unpack(args, "{sI}", "size", &size);
	start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return start == MAP_FAILED ? -errno : answer_area(reply, start, size);
}

static int
cmd_munmap(json_t *args, json_t *reply __rte_unused)
{
	struct area area = unpack_area(args, NULL, NULL);

	return munmap(area.start, area.size) == 0 ? 0 : -errno;
}

static int
cmd_extmem_register(json_t *args, json_t *reply __rte_unused)
{
	struct area area = unpack_area(args, NULL, NULL);

	return dpdk_result(rte_extmem_register(area.start, area.size, NULL, 0, getpagesize()));
}

static int
cmd_extmem_unregister(json_t *args, json_t *reply __rte_unused)
{
	struct area area = unpack_area(args, NULL, NULL);

	return dpdk_result(rte_extmem_unregister(area.start, area.size));
}

static int
cmd_heap_add(json_t *args, json_t *reply __rte_unused)
{
	const char *heap;
	struct area area = unpack_area(args, &heap, NULL);

	return dpdk_result(
		rte_malloc_heap_memory_add(heap, area.start, area.size, NULL, 0, getpagesize()));
}

static int
cmd_heap_remove(json_t *args, json_t *reply __rte_unused)
{
	const char *heap;
	struct area area = unpack_area(args, &heap, NULL);

	return dpdk_result(rte_malloc_heap_memory_remove(heap, area.start, area.size));
}

static int
call_dma(json_t *args, int (*function)(struct rte_device *, void *, uint64_t, size_t))
{
	struct rte_eth_dev_info info;
	int port, ret;
	struct area area = unpack_area(args, NULL, &port);

	ret = rte_eth_dev_info_get(port, &info);
	if (ret != 0)
		return ret;
	rte_errno = 0;
	if (function(info.device, area.start, (uintptr_t)area.start, area.size) == 0)
		return 0;
	/* A failure that leaves rte_errno unset must not pass for success. */
	return rte_errno != 0 ? -rte_errno : -EPROTO;
}

static int
cmd_dma_map(json_t *args, json_t *reply __rte_unused)
{
	return call_dma(args, rte_dev_dma_map);
}

static int
cmd_dma_unmap(json_t *args, json_t *reply __rte_unused)
{
	return call_dma(args, rte_dev_dma_unmap);
}

static const struct command memory_commands[] = {
	{"malloc", cmd_malloc},
	{"free", cmd_free},
	{"mmap", cmd_mmap},
	{"munmap", cmd_munmap},
	{"extmem_register", cmd_extmem_register},
	{"extmem_unregister", cmd_extmem_unregister},
	{"heap_add", cmd_heap_add},
	{"heap_remove", cmd_heap_remove},
	{"dma_map", cmd_dma_map},
	{"dma_unmap", cmd_dma_unmap},
};

AGENT_REGISTER(memory_commands)
