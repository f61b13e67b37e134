/* SPDX-License-Identifier: BSD-3-Clause */

/* Takes the frames that the kernel sends on hcaN and wireN, and puts them on the cables. */

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <string.h>
#include <sys/socket.h>

#include "launcher/launcher.h"
#include "launcher/linux/kernel.h"
#include "launcher/report.h"
#include "wire/cable.h"

#define VLAN_TAG_LEN 4
#define ADDRESSES_LEN (2 * (size_t)ETH_ALEN)
#define SOCKET_BUFFER_SIZE (32 << 20)

/* One socket for all hidden interfaces keeps the order in which the kernel sent. */
static int receive_fd;

int
kernel_open(struct wire_access *access)
{
	const int size = SOCKET_BUFFER_SIZE;
	const int on = 1;

	access->inject_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	receive_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, htons(ETH_P_ALL));
	if (access->inject_fd < 0 || receive_fd < 0 ||
	    setsockopt(receive_fd, SOL_PACKET, PACKET_AUXDATA, &on, sizeof(on)) < 0 ||
	    setsockopt(receive_fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, &on, sizeof(on)) < 0)
		return report_errno("cannot open a packet socket (CONFIG_PACKET, Linux 4.20)");
	/* Only root may go beyond net.core.rmem_max. */
	if (setsockopt(receive_fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0 &&
	    setsockopt(receive_fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) < 0)
		return report_errno("cannot size the packet socket's buffer");
	return receive_fd;
}

/* The kernel takes the outer VLAN tag out of a frame. Returns the bytes put back in front. */
static uint32_t
restore_vlan_tag(uint8_t *frame, struct msghdr *header)
{
	const struct cmsghdr *control = CMSG_FIRSTHDR(header);
	struct tpacket_auxdata extra;
	uint16_t tag[2];

	if (control == NULL || control->cmsg_type != PACKET_AUXDATA)
		return 0;
	memcpy(&extra, CMSG_DATA(control), sizeof(extra));
	if ((extra.tp_status & TP_STATUS_VLAN_VALID) == 0)
		return 0;
	tag[0] = htons(extra.tp_vlan_tpid);
	tag[1] = htons(extra.tp_vlan_tci);
	memmove(frame - VLAN_TAG_LEN, frame, ADDRESSES_LEN);
	memcpy(frame - VLAN_TAG_LEN + ADDRESSES_LEN, tag, sizeof(tag));
	return VLAN_TAG_LEN;
}

static void
carry(const struct wire_access *access, uint32_t ifindex, const uint8_t *frame, uint32_t length)
{
	for (unsigned int port = 0; port < access->shared->adapter.settings.port_count; port++) {
		const struct wire_junction *junction = &access->shared->junctions[port];

		if (ifindex == junction->netdev_ifindex)
			wire_cable_send(access, port, frame, length);
		else if (ifindex == junction->tap_ifindex)
			wire_cable_from_tap(access, port, frame, length);
	}
}

static bool
carry_one(const struct wire_access *access)
{
	static uint8_t buffer[VLAN_TAG_LEN + WIRE_MAX_FRAME];
	uint8_t *frame = buffer + VLAN_TAG_LEN;
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(struct tpacket_auxdata))];
	} control;
	struct iovec body = {frame, WIRE_MAX_FRAME};
	struct sockaddr_ll from;
	struct msghdr header = {
		.msg_name = &from,
		.msg_namelen = sizeof(from),
		.msg_iov = &body,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t length = recvmsg(receive_fd, &header, 0);
	uint32_t added;

	if (length < 0)
		return false;
	added = restore_vlan_tag(frame, &header);
	carry(access, from.sll_ifindex, frame - added, length + added);
	return true;
}

void
kernel_carry_frames(const struct wire_access *access, unsigned int limit)
{
	while (limit > 0 && carry_one(access))
		limit--;
}

void
kernel_report_drops(void)
{
	struct tpacket_stats stats;
	socklen_t size = sizeof(stats);

	if (getsockopt(receive_fd, SOL_PACKET, PACKET_STATISTICS, &stats, &size) == 0 &&
	    stats.tp_drops > 0)
		report_error(
			0,
			"dropped %u frames that the kernel sent faster than they could be carried: "
			"send more slowly, or raise net.core.rmem_max",
			stats.tp_drops);
}
