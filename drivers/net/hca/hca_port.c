/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_port.h"

bool hca_is_secondary;
const struct eth_dev_ops *hca_process_ops;

bool
hca_is_our_port(uint16_t port_id)
{
	return hca_process_ops != NULL && rte_eth_dev_is_valid_port(port_id) &&
	       rte_eth_devices[port_id].dev_ops == hca_process_ops;
}

void
hca_lock_init(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_settype(&attr, PTHREAD_MUTEX_RECURSIVE);
	pthread_mutex_init(lock, &attr);
	pthread_mutexattr_destroy(&attr);
}

int
hca_check_present(const struct rte_eth_dev *dev)
{
	if (!hca_port(dev)->removed)
		return 0;
	HCA_PORT_LOG(ERR, dev, "%s has failed or is gone; reset or close the port",
		     hca_port(dev)->device.id.ibdev);
	return -EIO;
}

int
hca_no_queue_memory(const struct rte_eth_dev *dev, unsigned int socket)
{
	HCA_PORT_LOG(ERR, dev, "no memory for a queue on socket %d; give EAL more there",
		     (int)socket);
	return -ENOMEM;
}

int
hca_netdev_error(const struct rte_eth_dev *dev, int error, const char *what)
{
	const char *cure = "see dmesg for the kernel's reason";

	if (error == -EPERM)
		cure = "grant CAP_NET_ADMIN, or set it with ip or ethtool beforehand";
	else if (error == -EOPNOTSUPP && hca_port(dev)->device.id.is_vf)
		cure = "set it on the physical function";
	HCA_PORT_LOG(ERR, dev, "cannot %s: %s; %s", what, strerror(-error), cure);
	return error;
}
