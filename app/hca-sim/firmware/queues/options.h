/* SPDX-License-Identifier: BSD-3-Clause */

/* The options of a context that the model does not carry out, and so must refuse. */

#ifndef HCA_SIM_FIRMWARE_OPTIONS_H
#define HCA_SIM_FIRMWARE_OPTIONS_H

#include "firmware/command.h"

struct fw_option {
	const char *name; /* NULL ends a list */
	struct field field;
};

/* Returns 0 if each of these fields is 0. Otherwise it refuses the command. */
static inline int
fw_refuse_options(struct fw_command *command, struct view context, const struct fw_option *options)
{
	for (; options->name != NULL; options++)
		if (ifc_get(context, options->field) != 0)
			return fw_refuse(command, FW_BAD_PARAM, "the model does not offer %s",
					 options->name);
	return 0;
}

#endif /* HCA_SIM_FIRMWARE_OPTIONS_H */
