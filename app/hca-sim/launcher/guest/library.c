/* SPDX-License-Identifier: BSD-3-Clause */

/* libhca-sim-guest.so: preloaded in a guest, it passes the calls of hca_sim.h on to the card. */

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "launcher/guest/layout.h"
#include "launcher/guest/message.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int hca_sim_step(void);
EXPORTED int hca_sim_fault(const char *spec);
EXPORTED long hca_sim_count(const char *name);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int session_fd = -1;

static void
take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void
release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

static void
disconnect(void)
{
	if (session_fd >= 0)
		close(session_fd);
	session_fd = -1;
}

/* On its parent's session, a child would get its parent's answers. */
static void
start_child(void)
{
	disconnect();
	release_lock();
}

__attribute__((constructor)) static void
prepare_for_forks(void)
{
	pthread_atfork(take_lock, release_lock, start_child);
}

static int
exchange(enum message_type type, const char *text, struct message *reply)
{
	static const struct sockaddr_un address = {AF_UNIX, CALLS_SOCKET};
	int ret;

	if (session_fd < 0) {
		session_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
		if (session_fd < 0 ||
		    connect(session_fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
			return errno == ENOENT ? -ENOSYS : -errno;
	}
	ret = message_send(session_fd, type, 0, text, strlen(text));
	return ret < 0 ? ret : message_receive(session_fd, reply);
}

static struct answer
call(enum message_type type, const char *text)
{
	struct answer answer = {.result = -EINVAL};
	struct message reply;

	if (text == NULL || strlen(text) >= MESSAGE_DATA_MAX)
		return answer;
	take_lock();
	answer.result = exchange(type, text, &reply);
	if (answer.result < 0)
		disconnect();
	else
		memcpy(&answer, reply.data, sizeof(answer));
	release_lock();
	return answer;
}

int
hca_sim_step(void)
{
	int64_t work = call(MESSAGE_STEP, "").result;

	return work < 0 ? 0 : (int)work;
}

int
hca_sim_fault(const char *spec)
{
	struct answer answer = call(MESSAGE_FAULT, spec);

	if (answer.complaint[0] != '\0')
		dprintf(STDERR_FILENO, "hca-sim: error: fault '%.60s': %s\n", spec,
			answer.complaint);
	return (int)answer.result;
}

long
hca_sim_count(const char *name)
{
	return call(MESSAGE_COUNT, name).result;
}
