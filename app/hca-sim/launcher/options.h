/* SPDX-License-Identifier: BSD-3-Clause */

/* The command line. */

#ifndef HCA_SIM_LAUNCHER_OPTIONS_H
#define HCA_SIM_LAUNCHER_OPTIONS_H

#include "launcher/launcher.h"

struct guest_options {
	bool wanted;
	const char *kernel_path;
	const char *series; /* of --linux */
	const char *parameters;
	const char *console_path;
	int patience; /* in seconds */
};

struct options {
	struct wire_settings settings;
	struct guest_options guest;
	const char *pcap_path;
	uint64_t seed;
	bool hostile;
	const char *faults[INJECT_MAX_ARMED];
	unsigned int fault_count;
	pid_t join_pid; /* 0 without --join or --control */
	bool control;	/* the command is a verb of --control and its arguments */
	bool help;	/* the usage has been printed, and there is no command */
	char **command;
};

int options_parse(int argc, char **argv, struct options *options);
/* Returns the number. `min` is not negative. */
int options_parse_number(const char *option, const char *text, int min, int max);

#endif /* HCA_SIM_LAUNCHER_OPTIONS_H */
