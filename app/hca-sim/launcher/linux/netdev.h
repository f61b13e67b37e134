/* SPDX-License-Identifier: BSD-3-Clause */

/* The interfaces hcaN and wireN. */

#ifndef HCA_SIM_LAUNCHER_NETDEV_H
#define HCA_SIM_LAUNCHER_NETDEV_H

#include "launcher/launcher.h"

/* Call netdev_open_hidden() in the hidden namespace, then netdev_create() in the visible one. */
int netdev_open_hidden(void);
int netdev_create(struct wire_shared *shared);
/* Make an epoll descriptor readable whenever netdev_follow() has work. */
int netdev_watch(int epoll_fd, uint32_t tag);
/* Bring the ports' MAC, MTU, link and GIDs up to date, and the netdevs' carrier. */
void netdev_follow(struct wire_shared *shared);
/* Take a port's device away for good, and its netdev with it. */
int netdev_unplug(struct wire_shared *shared, unsigned int port);
/* Cut and mend cables and unplug ports, as injected faults demand. */
void netdev_carry_out_plan(struct wire_shared *shared);
/* The netlink socket for requests about the visible namespace. */
struct mnl_socket *netdev_socket(void);

/* The launcher's part of wire_configure(). */
void netdev_replace(struct wire_shared *shared, unsigned int port,
		    const struct wire_port_config *config);

#endif /* HCA_SIM_LAUNCHER_NETDEV_H */
