/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "verbs/devx/channels.h"

#define MAX_EVENT_TYPES 16

/* These are numbers from enum mlx5_event in Linux's mlx5/device.h. */
#define EVENT_COMPLETION 0x00
#define EVENT_CQ_ERROR 0x04
#define EVENT_PORT_CHANGE 0x09
#define PORT_DOWN 1
#define PORT_ACTIVE 4
/* A bit for each type that Linux takes for an object, on firmware without event_cap. */
#define EVENTS_OF_OBJECTS 0x311f00bfU

/* The fields of an event's data. */
#define DATA_CQ_ERROR_CQN FIELD(0x08, 0x18)
#define DATA_PORT FIELD(0x40, 0x04)
#define DATA_QUEUE_NUMBER FIELD(0xc8, 0x18)

/* What a program reads: its cookie, and unless it has asked otherwise, an EQE. */
struct event {
	uint64_t cookie;
	uint8_t unused_0, type, unused_2, subtype, unused_4[28];
	uint8_t data[EVENT_DATA_SIZE];
	uint8_t unused_60[4];
};

struct subscription {
	const struct devx_object *object; /* NULL for the port */
	uint16_t type;
	uint64_t cookie;
	int eventfd;	   /* if not negative, it is signalled instead */
	uint64_t position; /* the channel's count of bytes after this one's last event */
	struct subscription *next;
};

/* A channel is a socket pair that keeps its messages apart, as read() on Linux's does. */
struct channel {
	const struct context *context;
	enum channel_kind kind;
	bool omit_data;
	int own_fd;
	int program_fd; /* unless it has been closed since */
	ino_t program_inode;
	uint64_t bytes_posted;
	struct subscription *subscriptions;
	struct channel *next;
};

static struct channel *channels;

static void
forget_in_child(void)
{
	channels = NULL;
}

__attribute__((constructor)) static void
watch_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static ino_t
inode_of(int fd)
{
	struct stat status;

	return fstatat(fd, "", &status, AT_EMPTY_PATH) == 0 ? status.st_ino : 0;
}

static void
unsubscribe(struct subscription **link)
{
	struct subscription *subscription = *link;

	*link = subscription->next;
	if (subscription->eventfd >= 0)
		close(subscription->eventfd);
	free(subscription);
}

/* No method tells that the program has closed a channel, but our end of it then hangs up. */
static bool
is_abandoned(const struct channel *channel)
{
	return poll(&(struct pollfd){.fd = channel->own_fd}, 1, 0) > 0;
}

/* Frees the abandoned channels, and all those of the context, which may be NULL. */
static void
close_channels(const struct context *context)
{
	struct channel **link = &channels;

	while (*link != NULL) {
		struct channel *channel = *link;

		if (channel->context != context && !is_abandoned(channel)) {
			link = &channel->next;
			continue;
		}
		*link = channel->next;
		while (channel->subscriptions != NULL)
			unsubscribe(&channel->subscriptions);
		close(channel->own_fd);
		free(channel);
	}
}

void
channels_close_all(const struct context *context)
{
	close_channels(context);
}

static int
open_channel(struct ib_uverbs_attr *handle, struct channel wanted)
{
	struct channel *channel;
	int fds[2];

	if (handle == NULL)
		return -EINVAL;
	close_channels(NULL);
	channel = malloc(sizeof(*channel));
	if (channel == NULL)
		return -ENOMEM;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0) {
		const int ret = -errno;

		free(channel);
		return ret;
	}
	*channel = wanted;
	channel->own_fd = fds[0];
	channel->program_fd = fds[1];
	channel->program_inode = inode_of(fds[1]);
	channel->next = channels;
	channels = channel;
	handle->data_s64 = fds[1];
	return 0;
}

static int
open_for_events(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	const uint32_t flags =
		attribute_constant32(header, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_FLAGS);

	if (flags & ~MLX5_IB_UAPI_DEVX_CR_EV_CH_FLAGS_OMIT_DATA)
		return -EINVAL;
	return open_channel(
		attribute_find(header, MLX5_IB_ATTR_DEVX_ASYNC_EVENT_FD_ALLOC_HANDLE),
		(struct channel){.context = context, .kind = CHANNEL_EVENTS, .omit_data = flags});
}

static int
open_for_answers(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	return open_channel(attribute_find(header, MLX5_IB_ATTR_DEVX_ASYNC_CMD_FD_ALLOC_HANDLE),
			    (struct channel){.context = context, .kind = CHANNEL_ANSWERS});
}

struct channel *
channel_find(const struct context *context, struct ib_uverbs_ioctl_hdr *header, uint16_t id,
	     enum channel_kind kind)
{
	const struct ib_uverbs_attr *handle = attribute_find(header, id);
	const ino_t inode = handle != NULL ? inode_of((int)handle->data_s64) : 0;

	for (struct channel *channel = channels; channel != NULL; channel = channel->next)
		if (channel->context == context && channel->kind == kind &&
		    channel->program_inode == inode)
			return channel;
	return NULL;
}

int
channel_post(struct channel *channel, const void *message, size_t size)
{
	if (send(channel->own_fd, message, size, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
		return -EAGAIN;
	channel->bytes_posted += size;
	return 0;
}

static bool
types_are_valid(const uint16_t *types, size_t count, bool of_object)
{
	for (size_t i = 0; i < count; i++)
		if (of_object ? types[i] >= 32 || !(EVENTS_OF_OBJECTS >> types[i] & 1)
			      : types[i] != EVENT_PORT_CHANGE)
			return false;
	return true;
}

static int
add_subscription(struct channel *channel, struct subscription wanted, bool redirected)
{
	struct subscription *subscription = malloc(sizeof(*subscription));

	if (subscription == NULL)
		return -ENOMEM;
	wanted.eventfd = redirected ? fcntl(wanted.eventfd, F_DUPFD_CLOEXEC, 0) : -1;
	if (redirected && wanted.eventfd < 0) {
		free(subscription);
		return -EBADF;
	}
	wanted.next = channel->subscriptions;
	*subscription = wanted;
	channel->subscriptions = subscription;
	return 0;
}

static int
subscribe(struct context *context, struct ib_uverbs_ioctl_hdr *header)
{
	struct channel *channel = channel_find(
		context, header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_HANDLE, CHANNEL_EVENTS);
	const bool redirected = attribute_find(header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM);
	const bool of_object = attribute_find(header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE);
	struct subscription wanted = {
		.object = attribute_object(
			context, header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_OBJ_HANDLE, OBJECT_DEVX),
		.cookie = attribute_constant(header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_COOKIE),
		.eventfd =
			(int)attribute_constant32(header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_FD_NUM),
	};
	uint16_t types[MAX_EVENT_TYPES];
	size_t size = 0;
	const void *list =
		attribute_input(header, MLX5_IB_ATTR_DEVX_SUBSCRIBE_EVENT_TYPE_NUM_LIST, &size);

	if (channel == NULL)
		return -EBADF;
	if (context->uid == UID_KERNEL || (of_object && wanted.object == NULL) || list == NULL ||
	    size == 0 || size % sizeof(types[0]) != 0 || size > sizeof(types))
		return -EINVAL;
	memcpy(types, list, size);
	if (!types_are_valid(types, size / sizeof(types[0]), of_object))
		return -EINVAL;
	for (size_t added = 0; added < size / sizeof(types[0]); added++) {
		int ret;

		wanted.type = types[added];
		ret = add_subscription(channel, wanted, redirected);
		if (ret < 0) {
			while (added-- > 0)
				unsubscribe(&channel->subscriptions);
			return ret;
		}
	}
	return 0;
}

void
channels_forget(const struct devx_object *object)
{
	for (struct channel *channel = channels; channel != NULL; channel = channel->next) {
		struct subscription **link = &channel->subscriptions;

		while (*link != NULL) {
			if ((*link)->object == object)
				unsubscribe(link);
			else
				link = &(*link)->next;
		}
	}
}

static bool
is_unread(const struct channel *channel, const struct subscription *subscription)
{
	int unread = 0;

	if (inode_of(channel->program_fd) == channel->program_inode)
		ioctl(channel->program_fd, FIONREAD, &unread);
	return subscription->position > channel->bytes_posted - unread;
}

/* Events without data are all alike, so Linux keeps at most one of a subscription unread. */
static void
deliver(struct channel *channel, struct subscription *subscription, struct event event)
{
	event.cookie = subscription->cookie;
	if (subscription->eventfd >= 0) {
		if (!is_abandoned(channel))
			eventfd_write(subscription->eventfd, 1);
	} else if (!channel->omit_data || !is_unread(channel, subscription)) {
		if (channel_post(channel, &event,
				 channel->omit_data ? sizeof(event.cookie) : sizeof(event)) < 0)
			TRACE("lost a DevX event: its channel is full or closed");
		else
			subscription->position = channel->bytes_posted;
	}
}

/* CQs have one range of numbers, and all other queues share another. */
static bool
is_about(struct event *event, const struct devx_object *object)
{
	const bool of_cq = event->type == EVENT_COMPLETION || event->type == EVENT_CQ_ERROR;
	const struct field number =
		event->type == EVENT_CQ_ERROR ? DATA_CQ_ERROR_CQN : DATA_QUEUE_NUMBER;

	if (ifc_get(VIEW_OF(event->data), number) != object->number)
		return false;
	return of_cq ? object->type == FW_CQ
		     : object->type == FW_QP || object->type == FW_SQ || object->type == FW_RQ ||
			       object->type == FW_RMP;
}

static void
offer(struct channel *channel, struct event *event)
{
	for (struct subscription *at = channel->subscriptions; at != NULL; at = at->next)
		if (at->type == event->type && (at->object == NULL || is_about(event, at->object)))
			deliver(channel, at, *event);
}

void
channels_raise(struct function *function, uint8_t type, uint8_t subtype,
	       const uint8_t data[EVENT_DATA_SIZE])
{
	struct event event = {.type = type, .subtype = subtype};

	memcpy(event.data, data, EVENT_DATA_SIZE);
	for (struct channel *channel = channels; channel != NULL; channel = channel->next)
		if (channel->context->function == function)
			offer(channel, &event);
}

void
channels_notify(struct function *function, uint32_t eqn, uint32_t cqn)
{
	uint8_t data[EVENT_DATA_SIZE] = {0};

	(void)eqn;
	ifc_set(VIEW_OF(data), DATA_QUEUE_NUMBER, cqn);
	channels_raise(function, EVENT_COMPLETION, 0, data);
}

void
channels_announce_link(const struct context *context)
{
	struct event event = {.type = EVENT_PORT_CHANGE,
			      .subtype = context->link_up ? PORT_ACTIVE : PORT_DOWN};

	ifc_set(VIEW_OF(event.data), DATA_PORT, 1);
	for (struct channel *channel = channels; channel != NULL; channel = channel->next)
		if (channel->context == context)
			offer(channel, &event);
}

const struct method devx_channel_methods[] = {
	{"DEVX_SUBSCRIBE_EVENT", subscribe, MLX5_IB_OBJECT_DEVX,
	 MLX5_IB_METHOD_DEVX_SUBSCRIBE_EVENT},
	{"DEVX_ASYNC_EVENT_FD_ALLOC", open_for_events, MLX5_IB_OBJECT_DEVX_ASYNC_EVENT_FD,
	 MLX5_IB_METHOD_DEVX_ASYNC_EVENT_FD_ALLOC},
	{"DEVX_ASYNC_CMD_FD_ALLOC", open_for_answers, MLX5_IB_OBJECT_DEVX_ASYNC_CMD_FD,
	 MLX5_IB_METHOD_DEVX_ASYNC_CMD_FD_ALLOC},
	{0},
};
