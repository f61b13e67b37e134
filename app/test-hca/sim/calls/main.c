/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "calls.h"
#include "support/connection.h"

static const char *group, *only_group;

void
say_status(const char *name, int status)
{
	const int error = status == -1 ? errno : abs(status);

	printf("%s, %s: %s\n", group, name, error == 0 ? "done" : strerror(error));
	errno = 0;
}

void
say_value(const char *name, uint64_t value)
{
	printf("%s, %s: %#" PRIx64 "\n", group, name, value);
}

void *
say_made(const char *name, void *object)
{
	if (object == NULL && errno == 0)
		printf("%s, %s: fails without an errno\n", group, name);
	else
		say_status(name, object != NULL ? 0 : -1);
	return object;
}

void *
need(const char *name, void *object)
{
	if (object == NULL) {
		fprintf(stderr, "%s: cannot make %s: %s\n", group, name, strerror(errno));
		_exit(EXIT_FAILURE);
	}
	errno = 0;
	return object;
}

void
allow_raw_packets(bool allowed)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &header, sets);
	sets[0].effective = sets[0].permitted & ~(allowed ? 0 : CAP_TO_MASK(CAP_NET_RAW));
	syscall(SYS_capset, &header, sets);
}

static uint8_t *
map(size_t size, int protection)
{
	void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return need("memory", memory != MAP_FAILED ? memory : NULL);
}

static void
run(const char *name, void (*calls)(const struct base *base))
{
	struct base base;

	if (only_group != NULL && strcmp(name, only_group) != 0)
		return;
	group = name;
	base.memory = map(MEMORY_SIZE, PROT_READ | PROT_WRITE);
	base.read_only = map(PAGE, PROT_READ);
	base.context = need("a context", connection_open_device("mlx5_0"));
	base.pd = need("a PD", ibv_alloc_pd(base.context));
	base.cq = need("a CQ", ibv_create_cq(base.context, 63, NULL, NULL, 0));
	calls(&base);
	say_status("close", ibv_close_device(base.context));
}

/* An argument names the one group to run. */
int
main(int argc, char **argv)
{
	only_group = argc > 1 ? argv[1] : NULL;
	setlinebuf(stdout);
	run("device", call_device);
	run("memory", call_memory);
	run("CQ", call_cqs);
	run("raw QP", call_raw_qps);
	run("WQ", call_wqs);
	run("flow", call_flows);
	run("RDMA QP", call_rdma_qps);
	run("SRQ", call_srqs);
	run("DevX", call_devx_general);
	run("DevX memory", call_devx_memory);
	run("DevX queues", call_devx_queues);
	run("DevX flow", call_devx_flows);
	/* The library's halves of the objects are left on purpose, so no leak check must run. */
	_exit(EXIT_SUCCESS);
}
