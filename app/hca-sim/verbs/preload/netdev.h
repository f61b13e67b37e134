/* SPDX-License-Identifier: BSD-3-Clause */

/* What turns the veth hcaN into a ConnectX's netdev, in the eyes of a program. Any thread. */

#ifndef HCA_SIM_PRELOAD_NETDEV_H
#define HCA_SIM_PRELOAD_NETDEV_H

#include <net/if.h>
#include <stddef.h>

#include "wire/wire.h"

/* The port whose netdev has this index, or -1. The port's state is current afterwards. */
int netdev_find_port(int ifindex, const struct wire_adapter **adapter);

/* Stand in for ioctl(). They return its result or a negative errno. */
int netdev_set_mtu(int fd, struct ifreq *request);
int netdev_ethtool(int fd, struct ifreq *request);

/* The kernel's own ioctl(), with a negative errno. */
int netdev_ask_kernel(int fd, unsigned long command, struct ifreq *request);

/* The same as netdev_find_port(), for the interface that a request names. */
int netdev_port_of_request(int fd, const struct ifreq *request,
			   const struct wire_adapter **adapter);

/* Put the adapter's largest MTU into what a socket has received, if that describes a netdev. */
void netdev_edit_received(int fd, void *data, size_t length);

/* Whether this is a netlink request to give a netdev more than that MTU. */
bool netdev_asks_too_much(int fd, const void *data, size_t length);

/* Whether this is a routing socket's message of that type, with its fixed part whole. */
bool netdev_is_message(int fd, const void *data, size_t length, uint16_t type, size_t fixed_size);

/* addresses.c: make the GID tables current after a change of address, and before a file's use. */
void netdev_note_sent(int fd, const void *data, size_t length);
void netdev_prepare_file(const char *path);

/* counters.c: those of `ethtool -S`. Both arrays have netdev_counter_count() entries. */
unsigned int netdev_counter_count(void);
void netdev_counter_names(uint8_t *names);
void netdev_counter_values(const struct wire_adapter *adapter, unsigned int port, void *values);

#endif /* HCA_SIM_PRELOAD_NETDEV_H */
