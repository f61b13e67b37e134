/* SPDX-License-Identifier: BSD-3-Clause */

/* What ethtool knows of the netdev: speeds, pause, the module and the port's counters. */

#ifndef HCA_ETHTOOL_H
#define HCA_ETHTOOL_H

#include <stdbool.h>
#include <stdint.h>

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

int hca_netdev_get_speed(unsigned int ifindex, struct hca_netdev_speed *speed);
int hca_netdev_get_pause(unsigned int ifindex, struct hca_netdev_pause *pause);
int hca_netdev_set_pause(unsigned int ifindex, const struct hca_netdev_pause *pause);
int hca_netdev_get_module(unsigned int ifindex, uint32_t *type, uint32_t *eeprom_len);
int hca_netdev_read_module(unsigned int ifindex, uint32_t offset, uint32_t len, void *data);
/* names ends with NULL. After a failure the values are those of the last read. */
int hca_netdev_read_counters(unsigned int ifindex, const char *const *names,
			     struct hca_netdev_counters *counters);

#endif /* HCA_ETHTOOL_H */
