/* SPDX-License-Identifier: BSD-3-Clause */

/* The device, its events, and the objects' handles. */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "peer.h"
#include "support/connection.h"
#include "hca_sim.h"

#define MAX_OBJECTS 4096
#define MAX_GIDS 8
#define PAUSE_US 500

struct ibv_context *context;
struct ibv_pd *domain;
struct ibv_comp_channel *channel;

static struct object {
	enum kind kind;
	void *pointer;
} objects[MAX_OBJECTS];
static int object_count;
static bool lockstep;

int
keep(enum kind kind, void *object, json_t *reply)
{
	if (object == NULL)
		return errno != 0 ? -errno : -EIO;
	if (object_count == MAX_OBJECTS)
		errx(EXIT_FAILURE, "too many objects");
	objects[object_count++] = (struct object){kind, object};
	answer(reply, "{si}", "handle", object_count);
	return 0;
}

void *
find(enum kind kind, int handle)
{
	if (handle == 0)
		return NULL;
	if (handle < 0 || handle > object_count || objects[handle - 1].kind != kind)
		errx(EXIT_FAILURE, "%d is no handle of kind %d", handle, kind);
	return objects[handle - 1].pointer;
}

static int
destroy_region(struct ibv_mr *mr)
{
	void *memory = mr->addr;
	int error = ibv_dereg_mr(mr);

	if (error == 0)
		free(memory);
	return error;
}

static int
destroy(const struct object *object)
{
	switch (object->kind) {
	case KIND_MR:
		return destroy_region(object->pointer);
	case KIND_MW:
		return ibv_dealloc_mw(object->pointer);
	case KIND_CQ:
		return ibv_destroy_cq(object->pointer);
	case KIND_XRCD:
		return ibv_close_xrcd(object->pointer);
	case KIND_SRQ:
		return ibv_destroy_srq(object->pointer);
	case KIND_QP:
		return ibv_destroy_qp(object->pointer);
	default:
		return ibv_destroy_ah(object->pointer);
	}
}

static void
destroy_all(void)
{
	for (int kind = KIND_AH; kind >= KIND_MR; kind--) {
		for (int i = 0; i < object_count; i++) {
			int error = (int)objects[i].kind == kind ? destroy(&objects[i]) : 0;

			if (error != 0)
				errx(EXIT_FAILURE, "cannot destroy handle %d of kind %d: %s", i + 1,
				     kind, strerror(error));
		}
	}
	object_count = 0;
}

uint64_t
deadline_in(int milliseconds)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000) + now.tv_nsec / 1000000 + milliseconds;
}

bool
wait_more(uint64_t deadline)
{
	if (deadline_in(0) >= deadline)
		return false;
	if (!lockstep || hca_sim_step() <= 0)
		usleep(PAUSE_US);
	return true;
}

static int
cmd_reset(json_t *args, json_t *reply UNUSED)
{
	unpack(args, "{}");
	destroy_all();
	return 0;
}

static int
cmd_gids(json_t *args, json_t *reply)
{
	json_t *gids = json_array();
	union ibv_gid gid;

	unpack(args, "{}");
	for (int i = 0; i < MAX_GIDS && ibv_query_gid(context, PORT, i, &gid) == 0; i++)
		json_array_append_new(gids, bytes_to_hex(gid.raw, sizeof(gid.raw)));
	answer(reply, "{so}", "gids", gids);
	return 0;
}

static int
cmd_event(json_t *args, json_t *reply)
{
	struct ibv_async_event event;
	uint64_t deadline;
	int wait_ms;

	unpack(args, "{si}", "wait_ms", &wait_ms);
	deadline = deadline_in(wait_ms);
	while (ibv_get_async_event(context, &event) != 0)
		if (!wait_more(deadline))
			return -ETIMEDOUT;
	answer(reply, "{si}", "type", event.event_type);
	ibv_ack_async_event(&event);
	return 0;
}

static const struct command device_commands[] = {
	{"reset", cmd_reset},
	{"gids", cmd_gids},
	{"event", cmd_event},
};

AGENT_REGISTER(device_commands)

static void
open_device(const char *name)
{
	context = connection_open_device(name);
	if (context == NULL)
		err(EXIT_FAILURE, "cannot open %s (ibv_devices lists the names)", name);
	domain = ibv_alloc_pd(context);
	channel = ibv_create_comp_channel(context);
	if (domain == NULL || channel == NULL || fcntl(channel->fd, F_SETFL, O_NONBLOCK) < 0 ||
	    fcntl(context->async_fd, F_SETFL, O_NONBLOCK) < 0)
		err(EXIT_FAILURE, "cannot set up %s", name);
}

int
main(int argc, char **argv)
{
	FILE *replies = open_replies();

	lockstep = argc == 3 && strcmp(argv[2], "--lockstep") == 0;
	if (lockstep)
		require_hca_sim();
	else if (argc != 2)
		errx(EXIT_FAILURE, "usage: verbs-peer DEVICE [--lockstep]");
	open_device(argv[1]);
	serve_requests(replies);
	destroy_all();
	if (ibv_destroy_comp_channel(channel) != 0 || ibv_dealloc_pd(domain) != 0 ||
	    ibv_close_device(context) != 0)
		errx(EXIT_FAILURE, "cannot close %s", argv[1]);
	return fclose(replies) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
