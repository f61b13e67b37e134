/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/capture.h"

#include <sys/time.h>
#include <sys/uio.h>

struct pcap_record {
	uint32_t seconds;
	uint32_t microseconds;
	uint32_t captured_length;
	uint32_t length;
};

/*
 * Several processes append to the file, so each record is written by one system call. pcap_dump()
 * cannot be used, because it buffers.
 */
void
wire_capture(const struct wire_access *access, const void *frame, uint32_t length)
{
	struct pcap_record record = {.captured_length = length, .length = length};
	struct iovec parts[] = {{&record, sizeof(record)}, {(void *)frame, length}};
	struct timeval now;

	if (access->capture_fd < 0)
		return;
	gettimeofday(&now, NULL);
	record.seconds = (uint32_t)now.tv_sec;
	record.microseconds = (uint32_t)now.tv_usec;
	if (writev(access->capture_fd, parts, 2) != (ssize_t)(sizeof(record) + length))
		access->shared->capture_failures++;
}
