/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "hca_log.h"
#include "bus/hca_devargs.h"
#include "hw/hca_wqe.h"
#include "verbs/hca_find.h"

#define HOW_TO_NAME "ibdev=mlx5_0, iface=eth2 or pci=03:00.0"

static int
parse_name(struct hca_devargs *args, enum hca_name_kind kind, const char *key, const char *value)
{
	struct rte_pci_addr pci;

	if (args->name[0] != '\0') {
		HCA_LOG(ERR, "%s=%s names the adapter a second time; give only one of " HOW_TO_NAME,
			key, value);
		return -EINVAL;
	}
	if (value[0] == '\0' || strlen(value) >= sizeof(args->name) ||
	    (kind == HCA_BY_PCI && rte_pci_addr_parse(value, &pci) != 0)) {
		HCA_LOG(ERR, "%s=%s cannot name an adapter; write it like " HOW_TO_NAME, key,
			value);
		return -EINVAL;
	}
	args->kind = kind;
	rte_strlcpy(args->name, value, sizeof(args->name));
	return 0;
}

static int
parse_number(int *number, unsigned int max, const char *key, const char *value)
{
	char *end;
	unsigned long parsed = strtoul(value, &end, 10);

	if (!isdigit((unsigned char)value[0]) || *end != '\0' || parsed > max) {
		HCA_LOG(ERR, "%s=%s is not valid; give a number from 0 to %u", key, value, max);
		return -EINVAL;
	}
	*number = (int)parsed;
	return 0;
}

static int
parse_pair(struct hca_devargs *args, const char *key, const char *value)
{
	if (strcmp(key, "ibdev") == 0)
		return parse_name(args, HCA_BY_IBDEV, key, value);
	if (strcmp(key, "iface") == 0)
		return parse_name(args, HCA_BY_IFACE, key, value);
	if (strcmp(key, "pci") == 0)
		return parse_name(args, HCA_BY_PCI, key, value);
	if (strcmp(key, "inline_min") == 0)
		return parse_number(&args->inline_min, HCA_MAX_INLINE_HEADER, key, value);
	if (strcmp(key, "compress") == 0)
		return parse_number(&args->compress, 1, key, value);
	if (strcmp(key, "save_bus") == 0)
		return parse_number(&args->save_bus, 1, key, value);
	if (strcmp(key, "devx") == 0)
		return parse_number(&args->devx, 1, key, value);
	HCA_LOG(ERR, "unknown devarg '%s'; the valid ones are " HCA_DEVARGS_HELP, key);
	return -EINVAL;
}

/* Of "a=b=c", rte_kvargs silently keeps b=c. */
static bool
has_second_equals_sign(const char *text, const struct rte_kvargs *list)
{
	for (const struct rte_kvargs_pair *p = list->pairs; p < list->pairs + list->count; p++)
		if (p->key != list->str && text[p->key - list->str - 1] == '=')
			return true;
	return false;
}

int
hca_devargs_parse(const char *text, struct hca_devargs *args)
{
	struct rte_kvargs *list;
	int ret = 0;

	if (text == NULL)
		text = "";
	list = rte_kvargs_parse(text, NULL);
	*args = (struct hca_devargs){.inline_min = -1, .compress = 1, .save_bus = -1, .devx = 1};
	if (list == NULL || has_second_equals_sign(text, list)) {
		rte_kvargs_free(list);
		HCA_LOG(ERR,
			"cannot parse the devargs '%s'; give key=value pairs "
			"from " HCA_DEVARGS_HELP,
			text);
		return -EINVAL;
	}
	for (unsigned int i = 0; i < list->count && ret == 0; i++) {
		const struct rte_kvargs_pair *pair = &list->pairs[i];

		ret = parse_pair(args, pair->key != NULL ? pair->key : "",
				 pair->value != NULL ? pair->value : "");
	}
	rte_kvargs_free(list);
	if (ret == 0 && args->name[0] == '\0') {
		HCA_LOG(ERR, "no adapter is named; add a devarg like " HOW_TO_NAME);
		ret = -EINVAL;
	}
	return ret;
}
