/* SPDX-License-Identifier: BSD-3-Clause */

/* Converts DPDK's ports and flags from and to JSON. */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "agent.h"

/* Some flags are values of a field, such as the tunnel type. The widest has four bits. */
#define FLAG_FIELD_MAX 15

uint16_t
unpack_port(json_t *args)
{
	int port;

	unpack(args, "{si}", "port", &port);
	return port;
}

static uint64_t
flag_from_name(const char *name, flag_namer namer)
{
	for (uint64_t value = 1; value <= FLAG_FIELD_MAX; value += 2) {
		for (unsigned int shift = 0; shift < 64; shift++) {
			const char *candidate = namer(value << shift);

			if (candidate != NULL && strcmp(candidate, name) == 0)
				return value << shift;
		}
	}
	errx(EXIT_FAILURE, "no flag '%s'", name);
}

uint64_t
flags_from_names(json_t *names, flag_namer namer)
{
	uint64_t flags = 0;

	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name;

		unpack(json_array_get(names, i), "s", &name);
		flags |= flag_from_name(name, namer);
	}
	return flags;
}

json_t *
flags_to_names(uint64_t flags, flag_namer namer)
{
	json_t *names = json_array();

	for (uint64_t flag = 1; flag != 0; flag <<= 1) {
		const char *name = (flags & flag) != 0 ? namer(flag) : "";

		if (name == NULL)
			name = "UNKNOWN";
		if (*name != '\0')
			json_array_append_new(names, json_string(name));
	}
	return names;
}
