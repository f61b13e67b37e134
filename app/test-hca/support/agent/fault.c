/* SPDX-License-Identifier: BSD-3-Clause */

/* Commands that provoke hca-sim's faults, and count what the process holds afterwards. */

#include <err.h>
#include <malloc.h>
#include <stdlib.h>

#include "protocol.h"
#include "hca_sim.h"

void
require_hca_sim(void)
{
	if (!hca_sim_present())
		errx(EXIT_FAILURE, "this needs the software adapter: run under hca-sim --lockstep");
}

static int
cmd_fault(json_t *args, json_t *reply UNUSED)
{
	const char *spec;

	unpack(args, "{ss}", "spec", &spec);
	require_hca_sim();
	return hca_sim_fault(spec);
}

static json_int_t
count(const char *name)
{
	require_hca_sim();
	return hca_sim_count(name);
}

static int
cmd_count(json_t *args, json_t *reply)
{
	const char *name;
	json_int_t value;

	unpack(args, "{ss}", "name", &name);
	value = count(name);
	answer(reply, "{sI}", "count", value);
	return value < 0 ? (int)value : 0;
}

static int
cmd_adapter_counts(json_t *args, json_t *reply)
{
	unpack(args, "{}");
	answer(reply, "{sI sI sI}", "commands", count("commands"), "objects", count("objects"),
	       "faults", count("faults"));
	return 0;
}

static int
cmd_libc_usage(json_t *args, json_t *reply)
{
	struct mallinfo2 usage = mallinfo2();

	unpack(args, "{}");
	answer(reply, "{sI}", "bytes", (json_int_t)usage.uordblks + (json_int_t)usage.hblkhd);
	return 0;
}

static const struct command fault_commands[] = {
	{"fault", cmd_fault},
	{"count", cmd_count},
	{"adapter_counts", cmd_adapter_counts},
	{"libc_usage", cmd_libc_usage},
};

AGENT_REGISTER(fault_commands)
