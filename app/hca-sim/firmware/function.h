/* SPDX-License-Identifier: BSD-3-Clause */

/* A PCI function, as its firmware sees it. Each has one port. */

#ifndef HCA_SIM_FIRMWARE_FUNCTION_H
#define HCA_SIM_FIRMWARE_FUNCTION_H

#include "device/ifc.h"
#include "device/port.h"

#define FUNCTION_LOG_PAGE_SIZE 12
/* The bytes of an EQE that depend on its type: union ev_data in Linux's mlx5/device.h. */
#define EVENT_DATA_SIZE 28

struct function;

/* All that the firmware asks of the front end, beyond what the device does in device/host.h. */
struct firmware_host {
	/* The bytes at a DMA address, or NULL unless all of them exist and lie side by side. */
	uint8_t *(*reach)(uint64_t address, uint64_t length);
	/* Shows pages as one range, so that a ring needs no translation. NULL if one is missing. */
	uint8_t *(*join_pages)(const uint64_t *addresses, size_t count, unsigned int log_size);
	void (*release_pages)(uint8_t *joined, size_t length);

	/* The doorbell registers of an allocated UAR. */
	struct doorbell (*doorbell)(struct function *function, uint32_t uar);

	/* If set, it numbers the QPs, because the port has others than the firmware's. */
	uint32_t (*new_qp_number)(unsigned int port);

	/* A CQ that was armed has a completion. */
	void (*notify)(struct function *function, uint32_t eqn, uint32_t cqn);
	/* Any other event. The types are those of enum mlx5_event in Linux's mlx5/device.h. */
	void (*raise)(struct function *function, uint8_t type, uint8_t subtype,
		      const uint8_t data[EVENT_DATA_SIZE]);

	/* Makes the wire follow function->config. NULL where a netdev is in charge of the port. */
	void (*configure_port)(struct function *function);
};

enum function_state {
	FUNCTION_DISABLED,
	FUNCTION_ENABLED,
	FUNCTION_INITIALISED,
};

struct function {
	/* Set by the front end, with all else zero. */
	const struct firmware_host *host;
	const struct wire_settings *settings;
	const struct wire_port *wire_port;
	struct port *port;
	enum function_state state;

	/* What the kernel has asked of the port. wire_port has what is in force. */
	struct wire_port_config config;
	bool roce_enabled;

	size_t object_count;
	void *object_tree;
	TAILQ_HEAD(fw_objects, fw_object) objects; /* oldest first */
};

#endif /* HCA_SIM_FIRMWARE_FUNCTION_H */
