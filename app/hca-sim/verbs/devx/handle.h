/* SPDX-License-Identifier: BSD-3-Clause */

/* The handle of an object that a program has made with a firmware command. */

#ifndef HCA_SIM_DEVX_HANDLE_H
#define HCA_SIM_DEVX_HANDLE_H

#include "firmware/object.h"
#include "verbs/uverbs/object.h"

/* The longest command that destroys an object is DELETE_FLOW_TABLE_ENTRY. */
#define DEVX_DESTROY_SIZE 64

/* Its type is OBJECT_DEVX. */
struct devx_object {
	struct object object;
	uint16_t opcode;   /* of the command that made it */
	enum fw_type type; /* FW_TYPES for what is no object to the firmware, such as an FTE */
	uint32_t number;
	uint32_t bulk_size; /* of flow counters, or 0 */
	uint8_t destroy[DEVX_DESTROY_SIZE];
};

/* The firmware's object behind the handle, or NULL if it has another type. */
static inline void *
devx_firmware_object(const struct devx_object *handle, enum fw_type type)
{
	if (handle == NULL || handle->type != type)
		return NULL;
	return fw_object_get(handle->object.context->function, type, handle->number);
}

#endif /* HCA_SIM_DEVX_HANDLE_H */
