/* SPDX-License-Identifier: BSD-3-Clause */

/* The verbs of --control, which act on a port of a running adapter. */

#include <errno.h>
#include <string.h>

#include "launcher/control.h"
#include "launcher/faults.h"
#include "launcher/launcher.h"
#include "launcher/options.h"
#include "launcher/report.h"

static int
unplug(unsigned int port)
{
	int ret = wire_unplug(port);

	if (ret == -ENODEV)
		return report_error(ENODEV, "port %u is unplugged already", port);
	return ret < 0 ? report_error(-ret, "cannot unplug port %u: %s", port, strerror(-ret)) : 0;
}

static int
corrupt(unsigned int port)
{
	wire_add_fault(port, WIRE_FAULT_CORRUPT);
	return 0;
}

static int
congest(unsigned int port)
{
	wire_add_fault(port, WIRE_FAULT_CONGEST);
	return 0;
}

static const struct verb {
	const char *name;
	int (*run)(unsigned int port);
} verbs[] = {
	{"unplug", unplug},
	{"corrupt", corrupt},
	{"congest", congest},
};

static const struct verb *
find_verb(const char *name)
{
	for (size_t i = 0; i < sizeof(verbs) / sizeof(verbs[0]); i++) {
		if (strcmp(verbs[i].name, name) == 0)
			return &verbs[i];
	}
	return NULL;
}

int
control_run(const struct wire_adapter *adapter, char **words)
{
	const struct verb *verb = find_verb(words[0]);
	int port;

	if (strcmp(words[0], "fault") == 0) {
		if (words[1] == NULL || words[2] != NULL)
			return report_error(
				EINVAL, "fault takes one KIND[,key=value]...: see hca-sim --help");
		return faults_send(adapter, words[1]);
	}
	if (verb == NULL)
		return report_error(EINVAL, "--control has no verb '%s': see hca-sim --help",
				    words[0]);
	if (words[1] == NULL || words[2] != NULL)
		return report_error(EINVAL, "%s takes one port number", verb->name);
	port = options_parse_number(verb->name, words[1], 0, (int)adapter->settings.port_count - 1);
	return port < 0 ? port : verb->run(port);
}
