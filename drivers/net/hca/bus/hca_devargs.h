/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef HCA_DEVARGS_H
#define HCA_DEVARGS_H

#include "linux/hca_sysfs.h"
#include "verbs/hca_find.h"

#define HCA_DEVARGS_HELP                                                             \
	"ibdev=<name> iface=<name> pci=<address> inline_min=<0-192> compress=<0|1> " \
	"save_bus=<0|1> "                                                            \
	"devx=<0|1>"

struct hca_devargs {
	enum hca_name_kind kind;
	char name[HCA_NAME_SIZE];
	int inline_min; /* -1 for the device's own */
	int compress;
	int save_bus; /* -1 to choose for each queue */
	int devx;
};

/* Logs one message if the text is wrong. */
int hca_devargs_parse(const char *text, struct hca_devargs *args);

#endif /* HCA_DEVARGS_H */
