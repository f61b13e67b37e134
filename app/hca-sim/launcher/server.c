/* SPDX-License-Identifier: BSD-3-Clause */

/* The launcher's side of the wire: the shared memory, and the requests of programs. */

#include <errno.h>
#include <fcntl.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "launcher/linux/addresses.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/neighbours.h"
#include "launcher/linux/netdev.h"
#include "launcher/process/folder.h"
#include "launcher/report.h"
#include "launcher/server.h"
#include "wire/cable.h"
#include "wire/control.h"
#include "wire/counters.h"
#include "wire/faults.h"
#include "wire/inbox.h"

/* Only the pages in use cost memory. In lock-step, frames pile up between a reader's steps. */
#define RING_SIZE (4ULL << 20)
#define LOCKSTEP_RING_SIZE (64ULL << 20)
/* Rounds are short, so that a flood from the kernel cannot hold requests and signals up. */
#define FRAMES_PER_ROUND 256
/* This exceeds what the packet socket can hold, so a sync always empties it. */
#define FRAMES_PER_SYNC 131072

/* The epoll tags of connections are their process numbers. */
#define KERNEL_TAG WIRE_NOBODY
#define LISTENER_TAG WIRE_LAUNCHER
#define TIMER_TAG WIRE_MAX_PROCESSES

static struct {
	struct wire_access access;
	int memory_fd;
	uint64_t memory_size;
	int listen_fd;
	int pending_fd;			     /* an epoll of everything that the server waits for */
	int connections[WIRE_MAX_PROCESSES]; /* by process number, or -1 */
} server;

static void
release_lock(wire_lock_t *lock, uint32_t process)
{
	atomic_compare_exchange_strong(lock, &process, WIRE_NOBODY);
}

static void
release_locks(uint32_t process)
{
	struct wire_shared *shared = server.access.shared;

	for (unsigned int port = 0; port < shared->adapter.settings.port_count; port++) {
		release_lock(&shared->junctions[port].publish_lock, process);
		release_lock(&shared->junctions[port].held[false].lock, process);
		release_lock(&shared->junctions[port].held[true].lock, process);
		for (int i = 0; i < WIRE_INBOXES_PER_PORT; i++)
			release_lock(&shared->junctions[port].inboxes[i].lock, process);
	}
}

static void
release_locks_of_the_dead(void)
{
	for (uint32_t process = WIRE_FIRST_PROGRAM; process < WIRE_MAX_PROCESSES; process++) {
		struct pollfd hangup = {.fd = server.connections[process]};

		if (hangup.fd >= 0 && poll(&hangup, 1, 0) > 0)
			release_locks(process);
	}
}

static uint64_t
ring_size(const struct wire_settings *settings)
{
	return settings->lockstep ? LOCKSTEP_RING_SIZE : RING_SIZE;
}

static int
create_memory(const struct wire_settings *settings)
{
	uint64_t size = sizeof(struct wire_shared) +
			ring_size(settings) * settings->port_count * WIRE_INBOXES_PER_PORT;
	struct wire_shared *shared;

	server.memory_size = sizeof(*shared);
	server.memory_fd = memfd_create("hca-sim-wire", MFD_CLOEXEC);
	if (server.memory_fd < 0 || ftruncate(server.memory_fd, (off_t)server.memory_size) < 0)
		return report_errno("cannot create the wire's shared memory");
	shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, server.memory_fd, 0);
	if (shared == MAP_FAILED)
		return report_errno("cannot map the wire's shared memory");
	shared->adapter.settings = *settings;
	shared->mapping_size = size;
	server.access.shared = shared;
	return 0;
}

/* The file grows only on demand, or a program's mlockall() would fault every ring in. */
static int
add_ring(struct wire_inbox *inbox)
{
	uint64_t size = ring_size(&server.access.shared->adapter.settings);

	if (ftruncate(server.memory_fd, (off_t)(server.memory_size + size)) < 0)
		return report_errno("cannot grow the wire's shared memory");
	inbox->ring_offset = server.memory_size;
	inbox->ring_size = size;
	server.memory_size += size;
	return 0;
}

/* Returns a descriptor that appends to a new capture file. */
static int
create_capture(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	pcap_t *format = pcap_open_dead(DLT_EN10MB, WIRE_MAX_FRAME);
	FILE *file = fd < 0 ? NULL : fdopen(dup(fd), "a");
	pcap_dumper_t *dumper = NULL;

	if (format != NULL && file != NULL)
		dumper = pcap_dump_fopen(format, file);
	if (dumper == NULL || pcap_dump_flush(dumper) < 0)
		fd = report_errno("cannot write the --pcap file '%s'", path);
	if (dumper != NULL)
		pcap_dump_close(dumper);
	if (format != NULL)
		pcap_close(format);
	return fd;
}

int
server_create(const struct options *options, struct wire_access **access)
{
	for (int process = 0; process < WIRE_MAX_PROCESSES; process++)
		server.connections[process] = -1;
	server.access.process = WIRE_LAUNCHER;
	server.access.on_contention = release_locks_of_the_dead;
	server.access.capture_fd = -1;
	if (options->pcap_path != NULL) {
		server.access.capture_fd = create_capture(options->pcap_path);
		if (server.access.capture_fd < 0)
			return server.access.capture_fd;
	}
	*access = &server.access;
	return create_memory(&options->settings);
}

static int
watch(int fd, uint32_t tag)
{
	struct epoll_event event = {.events = EPOLLIN, .data.u32 = tag};

	return epoll_ctl(server.pending_fd, EPOLL_CTL_ADD, fd, &event);
}

int
server_listen(int kernel_fd)
{
	struct sockaddr_un address;
	socklen_t address_length;
	char pid[16];
	int ret;

	snprintf(pid, sizeof(pid), "%d", getpid());
	address_length = wire_control_address(&address, pid);
	server.pending_fd = epoll_create1(EPOLL_CLOEXEC);
	server.listen_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (server.pending_fd < 0 || server.listen_fd < 0 ||
	    bind(server.listen_fd, (struct sockaddr *)&address, address_length) < 0 ||
	    listen(server.listen_fd, WIRE_MAX_PROCESSES) < 0 ||
	    watch(server.listen_fd, LISTENER_TAG) < 0 || watch(kernel_fd, KERNEL_TAG) < 0)
		return report_errno("cannot open the control socket");
	server.access.timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (server.access.timer_fd < 0 || watch(server.access.timer_fd, TIMER_TAG) < 0)
		return report_errno("cannot create a timer");
	ret = netdev_watch(server.pending_fd, KERNEL_TAG);
	return ret < 0 ? ret : server.pending_fd;
}

/* Returns the index of the port's first inbox with that reader, or -1. */
static int
inbox_of(const struct wire_junction *junction, uint32_t reader)
{
	for (int i = 0; i < WIRE_INBOXES_PER_PORT; i++) {
		if (junction->inboxes[i].reader == reader)
			return i;
	}
	return -1;
}

static int
attach(uint32_t process, unsigned int port)
{
	struct wire_junction *junction = &server.access.shared->junctions[port];
	int index = inbox_of(junction, WIRE_NOBODY);
	struct wire_inbox *inbox;

	if (inbox_of(junction, process) >= 0)
		return -EBUSY;
	if (index < 0)
		return report_error(EUSERS, "port %u is open in %d processes, which is the limit",
				    port, WIRE_INBOXES_PER_PORT);
	inbox = &junction->inboxes[index];
	if (inbox->ring_size == 0 && add_ring(inbox) < 0)
		return -ENOMEM;
	wire_lock(&server.access, &inbox->lock);
	inbox->head = 0;
	inbox->tail = 0;
	inbox->full_since_ns = 0;
	inbox->reader = process;
	wire_unlock(&inbox->lock);
	junction->open_inboxes |= 1U << index;
	return index;
}

static void
detach(uint32_t process, unsigned int port)
{
	struct wire_shared *shared = server.access.shared;
	struct wire_junction *junction = &shared->junctions[port];
	int index = inbox_of(junction, process);
	struct wire_inbox *inbox;
	uint32_t length;

	if (index < 0)
		return;
	inbox = &junction->inboxes[index];
	junction->open_inboxes &= ~(1U << index);
	wire_lock(&server.access, &inbox->lock);
	inbox->reader = WIRE_NOBODY;
	wire_unlock(&inbox->lock);
	/* The head is behind the tail if the reader died while it rewound the ring. */
	while (inbox->head > inbox->tail) {
		const uint8_t *frame = wire_inbox_peek(&server.access, inbox, &length);

		if (frame == NULL)
			break;
		/* The frame may be for a later process, and a card would not lose it. */
		if (!wire_cable_pass_to_program(&server.access, port, index, frame, length))
			shared->adapter.ports[port].counters.rx_abandoned++;
		wire_inbox_pop(&server.access, inbox);
	}
}

static void
disconnect(uint32_t process)
{
	release_locks(process);
	for (unsigned int port = 0; port < server.access.shared->adapter.settings.port_count;
	     port++)
		detach(process, port);
	close(server.connections[process]);
	server.connections[process] = -1;
}

static void
accept_program(void)
{
	int fd = accept4(server.listen_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	uint32_t process = WIRE_FIRST_PROGRAM;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (fd < 0)
		return;
	while (process < WIRE_MAX_PROCESSES && server.connections[process] >= 0)
		process++;
	if (process == WIRE_MAX_PROCESSES || watch(fd, process) < 0) {
		report_error(EUSERS, "too many processes use the adapter; the limit is %d",
			     WIRE_MAX_PROCESSES - WIRE_FIRST_PROGRAM);
		close(fd);
		return;
	}
	server.connections[process] = fd;
	server.access.shared->bells[process].state = WIRE_BELL_AWAKE;
	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0)
		folder_note_process(peer.pid);
}

static void
take_from_kernel(unsigned int frame_limit)
{
	/*
	 * The netdevs' settings are read first, as a frame may rely on an MTU that was just raised.
	 */
	netdev_follow(server.access.shared);
	kernel_carry_frames(&server.access, frame_limit);
}

static void
answer_open(uint32_t process, struct wire_message *reply)
{
	reply->value = (int32_t)process;
	reply->fds[WIRE_FD_MEMORY] = server.memory_fd;
	reply->fds[WIRE_FD_PENDING] = server.pending_fd;
	reply->fds[WIRE_FD_INJECT] = server.access.inject_fd;
	reply->fds[WIRE_FD_TIMER] = server.access.timer_fd;
	reply->fds[WIRE_FD_CAPTURE] = server.access.capture_fd;
	reply->fd_count = server.access.capture_fd < 0 ? WIRE_FD_CAPTURE : WIRE_FD_COUNT;
}

static int
answer(uint32_t process, const struct wire_message *request)
{
	struct wire_shared *shared = server.access.shared;
	struct wire_message reply = {.request = request->request};
	unsigned int port = request->value;
	bool port_exists = port < shared->adapter.settings.port_count;
	int counter_fd = -1;
	int ret;

	/* What the kernel did before the request must take effect before the request does. */
	take_from_kernel(FRAMES_PER_SYNC);
	if (request->request == WIRE_REQUEST_OPEN) {
		answer_open(process, &reply);
	} else if (request->request == WIRE_REQUEST_ATTACH && port_exists) {
		reply.value = attach(process, port);
		if (reply.value >= 0)
			counter_fd =
				wire_counter_open(&shared->adapter, port, WIRE_OUT_OF_BUFFER_NAME);
		reply.fds[0] = counter_fd;
		reply.fd_count = counter_fd >= 0;
	} else if (request->request == WIRE_REQUEST_DETACH && port_exists) {
		detach(process, port);
	} else if (request->request == WIRE_REQUEST_UNPLUG && port_exists) {
		reply.value = netdev_unplug(shared, port);
	} else if (request->request == WIRE_REQUEST_CONFIGURE && port_exists) {
		netdev_replace(shared, port, &shared->junctions[port].config);
	} else if (request->request == WIRE_REQUEST_PLAN) {
		netdev_carry_out_plan(shared);
	} else if (request->request == WIRE_REQUEST_GIDS) {
		addresses_follow(shared);
	} else if (request->request == WIRE_REQUEST_RESOLVE && port_exists) {
		reply.value =
			neighbours_look_up(&shared->adapter.ports[port], &shared->lookups[process]);
	} else if (request->request != WIRE_REQUEST_SYNC) {
		reply.value = -EINVAL;
	}
	/*
	 * The flag is cleared before the reply, or the next wire_sync() might ask again needlessly.
	 */
	shared->launcher_busy = false;
	ret = wire_control_send(server.connections[process], &reply);
	if (counter_fd >= 0)
		close(counter_fd);
	return ret;
}

static void
serve_program(uint32_t process)
{
	struct wire_message request;
	int ret = wire_control_receive(server.connections[process], &request);

	if (ret == 0)
		ret = answer(process, &request);
	if (ret < 0 && ret != -EAGAIN)
		disconnect(process);
}

static void
serve_timer(void)
{
	uint64_t expiries;

	/* The read fails if a program has just restarted the timer, but frames may still be due. */
	while (read(server.access.timer_fd, &expiries, sizeof(expiries)) > 0)
		;
	wire_faults_release_overdue(&server.access);
}

static void
serve_event(const struct epoll_event *event)
{
	uint32_t tag = event->data.u32;

	server.access.shared->launcher_busy = true;
	if (tag == KERNEL_TAG)
		take_from_kernel(FRAMES_PER_ROUND);
	else if (tag == TIMER_TAG)
		serve_timer();
	else if (tag == LISTENER_TAG)
		accept_program();
	else if ((event->events & EPOLLHUP) != 0)
		disconnect(tag);
	else
		serve_program(tag);
	server.access.shared->launcher_busy = false;
}

void
server_serve(void)
{
	struct epoll_event events[WIRE_MAX_PROCESSES];
	int count = epoll_wait(server.pending_fd, events, WIRE_MAX_PROCESSES, 0);

	/* Closed connections go first, so that no dead process's inbox takes frames. */
	for (int i = 0; i < count; i++) {
		if ((events[i].events & EPOLLHUP) != 0)
			serve_event(&events[i]);
	}
	for (int i = 0; i < count; i++) {
		if ((events[i].events & EPOLLHUP) == 0)
			serve_event(&events[i]);
	}
}

void
server_flush(void)
{
	server_serve();
	take_from_kernel(FRAMES_PER_SYNC);
	wire_faults_release_all(&server.access);
}
