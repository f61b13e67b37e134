/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "verbs/devx/channels.h"
#include "verbs/devx/functions.h"
#include "verbs/devx/uar.h"
#include "verbs/uverbs/context.h"
#include "verbs/uverbs/events.h"
#include "verbs/uverbs/object.h"
#include "verbs/uverbs/uverbs.h"

#define DEVICE_PREFIX "/dev/infiniband/uverbs"
#define MAX_CONTEXTS 256
#define FILE_SIZE ((off_t)(CONTEXT_FIRST_DYNAMIC_PAGE + CONTEXT_DYNAMIC_PAGES) * UAR_PAGE_SIZE)

/*
 * Contexts are found by their file's inode, so that duplicated descriptors work. This table is read
 * without the lock.
 */
static struct open_file {
	_Atomic ino_t inode;
	_Atomic dev_t device;
	struct context *_Atomic context;
} open_files[MAX_CONTEXTS];
static atomic_uint open_count;

static void
forget_in_child(void)
{
	for (size_t i = 0; i < MAX_CONTEXTS; i++)
		open_files[i].context = NULL;
	open_count = 0;
}

__attribute__((constructor)) static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static const struct wire_adapter *
connect_adapter(void)
{
	const struct wire_adapter *adapter;

	engine_lock();
	adapter = engine_adapter();
	engine_unlock();
	return adapter;
}

int
uverbs_port_of_path(const char *path)
{
	const struct wire_adapter *adapter;

	if (path == NULL || strncmp(path, DEVICE_PREFIX, strlen(DEVICE_PREFIX)) != 0)
		return -1;
	adapter = connect_adapter();
	if (adapter == NULL) {
		if (errno != ENODEV)
			report("error", "cannot reach the adapter: %s; is hca-sim still running?",
			       strerror(errno));
		return -1;
	}
	for (uint32_t i = 0; i < adapter->settings.port_count; i++)
		if (strcmp(path, adapter->ports[i].uverbs_path) == 0)
			return (int)i;
	return -1;
}

void
uverbs_stat_port(int port, struct stat *status)
{
	const struct wire_port *wire_port = &connect_adapter()->ports[port];

	*status = (struct stat){
		.st_mode = S_IFCHR | DEFFILEMODE,
		.st_nlink = 1,
		.st_rdev = makedev(wire_port->uverbs_major, wire_port->uverbs_minor),
	};
}

/* This uses fstatat(), because fstat() would come back to our own hook. */
static int
identify(int fd, struct stat *status)
{
	return fstatat(fd, "", status, AT_EMPTY_PATH);
}

/*
 * A sparse file in memory serves every mmap(), also in a process that is sent the descriptor.
 * It cannot grow and its position is at the end, so no command is ever written into it.
 */
static int
create_file(int flags, struct stat *status, uint8_t **pages)
{
	int fd = memfd_create("hca-sim-uverbs",
			      MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
	int ret;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, FILE_SIZE) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SHRINK) == 0 &&
	    lseek(fd, 0, SEEK_END) == FILE_SIZE && identify(fd, status) == 0) {
		*pages = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (*pages != MAP_FAILED)
			return fd;
	}
	ret = -errno;
	close(fd);
	return ret;
}

static struct open_file *
file_of_context(const struct context *context)
{
	for (size_t i = 0; i < MAX_CONTEXTS; i++)
		if (open_files[i].context == context)
			return &open_files[i];
	return NULL;
}

static int
join_engine(struct context *context)
{
	/* A tick is a nanosecond, so the conversion never needs an update. */
	const struct mlx5_ib_clock_info conversion = {.cycles = context->settings->clock_offset,
						      .mult = 1,
						      .mask = UINT64_MAX,
						      .overflow_period = INT64_MAX};

	memcpy(context_page(context, CONTEXT_PAGE(MLX5_IB_MMAP_CLOCK_INFO)), &conversion,
	       sizeof(conversion));
	context->client.clock =
		(_Atomic uint64_t *)(context_page(context, CONTEXT_PAGE(MLX5_IB_MMAP_CORE_CLOCK)) +
				     CONTEXT_CLOCK_OFFSET);
	events_init(context);
	return engine_add_context(&context->client);
}

/* Take a flow rule out of the device, but keep its object for the program to destroy. */
static void
forget_if_rule(struct object *object)
{
	if (object->type == OBJECT_FLOW && object->release != NULL) {
		object->release(object);
		object->release = NULL;
	}
}

/* The device starts afresh, so the rules of its dead contexts must take no frames. */
static void
forget_dead_rules(const struct port *port)
{
	engine_watch_ports();
	for (size_t i = 0; i < MAX_CONTEXTS; i++) {
		const struct context *context = open_files[i].context;

		if (context != NULL && context->port == port && context->dead)
			objects_visit(context, forget_if_rule);
	}
}

static int
open_context(struct context *context, int flags)
{
	struct open_file *file = file_of_context(NULL);
	struct stat status = {0};
	int fd, ret;

	if (context->wire_port->unplugged)
		return -EIO;
	if (file == NULL)
		return -EMFILE;
	if (function_attach(context) < 0)
		return -ENOMEM;
	forget_dead_rules(context->port);
	fd = create_file(flags, &status, &context->pages);
	if (fd < 0)
		return fd;
	ret = join_engine(context);
	if (ret < 0) {
		munmap(context->pages, FILE_SIZE);
		close(fd);
		return ret;
	}
	file->inode = status.st_ino;
	file->device = status.st_dev;
	file->context = context;
	open_count++;
	return fd;
}

int
uverbs_open(int port, int flags)
{
	const struct wire_adapter *adapter = connect_adapter();
	struct context *context = calloc(1, sizeof(*context));
	int ret;

	if (context == NULL)
		return -ENOMEM;
	context->settings = &adapter->settings;
	context->wire_port = &adapter->ports[port];
	context->port = port_get(port);
	context->owner = getpid();
	engine_lock();
	ret = open_context(context, flags);
	engine_unlock();
	if (ret < 0)
		free(context);
	return ret;
}

bool
uverbs_in_use(void)
{
	return open_count != 0;
}

struct context *
uverbs_context_of(int fd)
{
	int saved_errno = errno;
	struct stat status;

	if (fd < 0 || !uverbs_in_use())
		return NULL;
	if (identify(fd, &status) < 0 || status.st_size != FILE_SIZE) {
		errno = saved_errno;
		return NULL;
	}
	for (size_t i = 0; i < MAX_CONTEXTS; i++) {
		struct context *context = open_files[i].context;

		if (context != NULL && open_files[i].inode == status.st_ino &&
		    open_files[i].device == status.st_dev)
			return context;
	}
	return NULL;
}

int
uverbs_port_of_context(const struct context *context)
{
	return (int)context->port->index;
}

static bool
has_descriptor(const struct context *context)
{
	DIR *descriptors = opendir("/proc/self/fd");
	const struct dirent *entry;
	bool found = false;

	if (descriptors == NULL)
		return false;
	while (!found && (entry = readdir(descriptors)) != NULL)
		found = entry->d_name[0] != '.' &&
			uverbs_context_of((int)strtol(entry->d_name, NULL, 10)) == context;
	closedir(descriptors);
	return found;
}

void
uverbs_closed(struct context *context)
{
	struct open_file *file;

	engine_lock();
	file = file_of_context(context);
	/* The child of a vfork() shares this memory, but closes only its own descriptors. */
	if (file != NULL && context->owner == getpid() && !has_descriptor(context)) {
		file->context = NULL;
		open_count--;
		channels_close_all(context);
		objects_destroy_all(context);
		uars_free_all(context);
		function_close_devx(context);
		events_close_all(context);
		engine_remove_context(&context->client);
		munmap(context->pages, FILE_SIZE);
		free(context);
	}
	engine_unlock();
}

int
uverbs_check_mmap(const struct context *context, off_t offset)
{
	off_t command = offset / UAR_PAGE_SIZE / CONTEXT_PAGE(1);

	if (offset >= FILE_SIZE)
		return -EINVAL;
	/* Without the UAR methods, this is how libmlx5 gets a thread domain its register. */
	if (command == MLX5_IB_MMAP_ALLOC_WC && context_refuses(context, WIRE_REFUSE_TD))
		return -EINVAL;
	if ((command == MLX5_IB_MMAP_CORE_CLOCK || command == MLX5_IB_MMAP_CLOCK_INFO) &&
	    context_refuses(context, WIRE_REFUSE_CLOCK))
		return -EOPNOTSUPP;
	return 0;
}
