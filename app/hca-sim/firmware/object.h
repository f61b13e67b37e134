/* SPDX-License-Identifier: BSD-3-Clause */

/* The firmware's objects: their numbers, their owners, and who depends on whom. */

#ifndef HCA_SIM_FIRMWARE_OBJECT_H
#define HCA_SIM_FIRMWARE_OBJECT_H

#include "firmware/command.h"

enum fw_type {
	FW_UCTX,
	FW_UAR,
	FW_EQ,
	FW_PD,
	FW_TRANSPORT_DOMAIN,
	FW_XRCD,
	FW_Q_COUNTER,
	FW_UMEM,
	FW_MKEY,
	FW_CQ,
	FW_RMP,
	FW_XRC_SRQ,
	FW_TIS,
	FW_SQ,
	FW_RQ,
	FW_RQT,
	FW_TIR,
	FW_QP,
	FW_FLOW_COUNTER,
	FW_MODIFY_HEADER,
	FW_PACKET_REFORMAT,
	FW_FLOW_TABLE,
	FW_FLOW_GROUP,
	FW_TYPES,
};

#define FW_MAX_PARENTS 12
#define FW_ANY_NUMBER UINT32_MAX

/* The first member of every object. */
struct fw_object {
	struct function *function;
	enum fw_type type;
	uint32_t number;
	uint16_t uid;
	uint32_t users; /* An object with a long or changing list of parents counts here itself. */
	uint32_t parent_count;
	struct fw_object *parents[FW_MAX_PARENTS];
	/* If set, it undoes what the device knows of the object. */
	void (*release)(struct fw_object *object);
	/* If set, it drops what the object has counted in others' users. It may be called twice. */
	void (*unlink)(struct fw_object *object);
	TAILQ_ENTRY(fw_object) link;
};

const char *fw_type_name(enum fw_type type);

/*
 * Makes a zeroed object of this size for the command's sender, and writes its number to the
 * output. Returns NULL after refusing the command.
 */
void *fw_object_create(struct fw_command *command, enum fw_type type, size_t size, uint32_t number);

/* The parent, which may be NULL, cannot be destroyed while the object lives. */
void fw_object_use(struct fw_object *object, struct fw_object *parent);

/* NULL if there is no such object. It checks no owner. */
void *fw_object_get(const struct function *function, enum fw_type type, uint32_t number);
/* An object that the sender may refer to: its own, a shared one or the kernel's. Else it refuses.
 */
void *fw_object_find(struct fw_command *command, enum fw_type type, uint32_t number);
/* An object that the sender may change. The kernel may change any. Else it refuses. */
void *fw_object_own(struct fw_command *command, enum fw_type type, uint32_t number);

/* Frees an object that has no users. */
void fw_object_free(struct fw_object *object);
/* All that a command to destroy an object has to do. */
int fw_object_destroy(struct fw_command *command, enum fw_type type, uint32_t number);
void fw_objects_destroy_all(struct function *function);

#endif /* HCA_SIM_FIRMWARE_OBJECT_H */
