/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware, as a front end calls it. It serves both a guest's kernel and DevX. */

#ifndef HCA_SIM_FIRMWARE_DISPATCH_H
#define HCA_SIM_FIRMWARE_DISPATCH_H

#include "firmware/command.h"

/* A subject of the firmware: its commands, and what it adds to the capabilities. */
struct fw_subject {
	const struct fw_handler *handlers; /* They end with a zeroed one. */
	/* Sets its bits in the page of this type of QUERY_HCA_CAP. May be NULL. */
	void (*describe)(const struct function *function, unsigned int type, struct view page);
	/* Forgets what it holds outside objects. May be NULL. */
	void (*reset)(struct function *function);
	struct fw_subject *next;
};

/* The types of QUERY_HCA_CAP. */
enum fw_cap_type {
	CAP_GENERAL = 0x0,
	CAP_ETHERNET_OFFLOADS = 0x1,
	CAP_ATOMIC = 0x3,
	CAP_ROCE = 0x4,
	CAP_FLOW_TABLE = 0x7,
	CAP_QOS = 0xc,
	CAP_GENERAL_2 = 0x20,
};

void fw_register(struct fw_subject *subject);

/* A program has the subjects that it links. The arguments initialise a struct fw_subject. */
#define FW_SUBJECT(...)                                                 \
	__attribute__((constructor)) static void register_subject(void) \
	{                                                               \
		static struct fw_subject subject = {__VA_ARGS__};       \
		fw_register(&subject);                                  \
	}

/* Call once the front end has set its members. */
void function_init(struct function *function);
/* Destroys every object, as a reset of the function does. */
void function_reset(struct function *function);

/* Runs a command, and writes its status into the output too. The two must not overlap. */
enum fw_status fw_execute(struct function *function, struct view in, struct view out);

/* For injected faults: whether a command destroys an object, and the output of one that failed. */
bool fw_destroys(struct view in);
void fw_fail(struct view in, struct view out, enum fw_status status);

/* Fills a zeroed page of QUERY_HCA_CAP. */
void fw_describe(const struct function *function, unsigned int type, struct view page);

#endif /* HCA_SIM_FIRMWARE_DISPATCH_H */
