/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel's network interface, which rules the port's address, MTU and
 * link. It is named by index, which survives a rename. Nothing is kept open,
 * so any process may call these. Most wait for the kernel's RTNL lock.
 */

#ifndef HCA_NETDEV_H
#define HCA_NETDEV_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_ether.h>

struct hca_netdev_state {
	struct rte_ether_addr mac;
	uint32_t mtu, min_mtu, max_mtu;
	bool up;
	bool carrier;
	bool promiscuous, all_multicast;
};

#define HCA_MAX_SPEEDS 32
#define HCA_MAX_NETDEV_COUNTERS 32

struct hca_netdev_speed {
	uint32_t mbps; /* 0 if unknown */
	bool autoneg;
	uint32_t supported_mbps[HCA_MAX_SPEEDS]; /* with zeros and repeats */
};

struct hca_netdev_pause {
	bool autoneg, rx, tx;
};

/* Starts zeroed, and is kept between reads. */
struct hca_netdev_counters {
	uint32_t total;				  /* that the kernel has */
	uint32_t places[HCA_MAX_NETDEV_COUNTERS]; /* among them, from 1; 0 if absent */
	uint64_t values[HCA_MAX_NETDEV_COUNTERS];
};

int hca_netdev_get_state(unsigned int ifindex, struct hca_netdev_state *state);
int hca_netdev_set_up(unsigned int ifindex, bool up);
int hca_netdev_set_mtu(unsigned int ifindex, uint32_t mtu);
/* The embedded switch gives a VF only the frames that its netdev has asked for. */
int hca_netdev_set_address(unsigned int ifindex, const struct rte_ether_addr *mac, bool add);
int hca_netdev_set_promiscuous(unsigned int ifindex, bool on);
int hca_netdev_set_allmulticast(unsigned int ifindex, bool on);

int hca_netdev_ethtool(unsigned int ifindex, void *command);
int hca_netdev_get_speed(unsigned int ifindex, struct hca_netdev_speed *speed);
int hca_netdev_get_pause(unsigned int ifindex, struct hca_netdev_pause *pause);
int hca_netdev_set_pause(unsigned int ifindex, const struct hca_netdev_pause *pause);
int hca_netdev_get_module(unsigned int ifindex, uint32_t *type, uint32_t *eeprom_len);
int hca_netdev_read_module(unsigned int ifindex, uint32_t offset, uint32_t len, void *data);
/* names ends with NULL. After a failure the values are those of the last read. */
int hca_netdev_read_counters(unsigned int ifindex, const char *const *names,
			     struct hca_netdev_counters *counters);

/* A descriptor that becomes readable when an interface changes. */
int hca_netdev_watch(void);
/* Empties it, and returns whether this interface may have changed. */
bool hca_netdev_changed(int fd, unsigned int ifindex);

#endif /* HCA_NETDEV_H */
