/* SPDX-License-Identifier: BSD-3-Clause */

/* The actions of rte_flow, and commands for those that have a life of their own. */

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include <rte_errno.h>
#include <rte_thash.h>

#include "agent.h"
#include "flow/action.h"

#define MAX_TYPE 256
#define MAX_AGED 1024

/* EAL's interrupt thread writes these. */
static atomic_int aged_events[RTE_MAX_ETHPORTS];

int
flow_type_by_name(enum rte_flow_conv_op namer, const char *name)
{
	for (uintptr_t type = 0; type < MAX_TYPE; type++) {
		const char *found = NULL;

		if (rte_flow_conv(namer, &found, sizeof(found), (void *)type, NULL) > 0 &&
		    found != NULL && strcmp(found, name) == 0)
			return (int)type;
	}
	errx(EXIT_FAILURE, "no item or action '%s'", name);
}

/* Returns the length, which may be more than fits. */
static size_t
read_bytes(const char *hex, void *to, size_t room)
{
	struct bytes bytes;

	if (hex == NULL)
		return 0;
	bytes = bytes_from_hex(hex);
	memcpy(to, bytes.data, RTE_MIN(bytes.length, room));
	free(bytes.data);
	return bytes.length;
}

static void
read_rss(json_t *json, struct action_data *data)
{
	const char *type, *key = NULL;
	int level = 0, function = 0;
	json_int_t types = 0;
	json_t *queues = NULL;

	unpack(json, "{ss s?o s?I s?s s?i s?i}", "type", &type, "queues", &queues, "types", &types,
	       "key", &key, "level", &level, "function", &function);
	data->conf.rss = (struct rte_flow_action_rss){
		.func = function,
		.level = level,
		.types = types,
		.key = key != NULL ? data->bytes : NULL,
		.key_len = read_bytes(key, data->bytes, sizeof(data->bytes)),
		.queue = data->queues,
		.queue_num = RTE_MIN(json_array_size(queues), RTE_DIM(data->queues)),
	};
	for (size_t i = 0; i < data->conf.rss.queue_num; i++)
		data->queues[i] = json_integer_value(json_array_get(queues, i));
}

static void
read_modify_field(json_t *json, struct action_data *data)
{
	struct rte_flow_action_modify_field *conf = &data->conf.modify;
	int operation, field, source, level, offset, width;
	const char *type, *hex;

	unpack(json, "{ss si si si si si si ss}", "type", &type, "operation", &operation, "field",
	       &field, "source", &source, "level", &level, "offset", &offset, "width", &width,
	       "bytes", &hex);
	conf->operation = operation;
	conf->dst.field = field;
	conf->dst.level = level;
	conf->dst.offset = offset;
	conf->width = width;
	conf->src.field = source;
	read_bytes(hex, data->bytes, sizeof(data->bytes));
	if (source == RTE_FLOW_FIELD_POINTER)
		conf->src.pvalue = data->bytes;
	else
		memcpy(conf->src.value, data->bytes, sizeof(conf->src.value));
}

/* A conf is one number, or else its bytes. */
static void
read_simple(json_t *json, struct rte_flow_action *action, struct action_data *data)
{
	json_int_t value = 0, context = 0;
	const char *type, *hex = NULL;

	unpack(json, "{ss s?I s?I s?s}", "type", &type, "value", &value, "context", &context,
	       "bytes", &hex);
	read_bytes(hex, data->conf.bytes, sizeof(data->conf.bytes));
	if (action->type == RTE_FLOW_ACTION_TYPE_QUEUE)
		data->conf.queue.index = value;
	if (action->type == RTE_FLOW_ACTION_TYPE_MARK)
		data->conf.mark.id = value;
	if (action->type == RTE_FLOW_ACTION_TYPE_JUMP)
		data->conf.jump.group = value;
	if (action->type == RTE_FLOW_ACTION_TYPE_AGE)
		data->conf.age = (struct rte_flow_action_age){
			.timeout = value, .context = (void *)(uintptr_t)context};
	if (action->type == RTE_FLOW_ACTION_TYPE_INDIRECT)
		action->conf = (void *)(uintptr_t)value;
}

void
read_action(json_t *json, struct rte_flow_action *action, struct action_data *data)
{
	const char *type = json_string_value(json_object_get(json, "type"));

	action->type = flow_type_by_name(RTE_FLOW_CONV_OP_ACTION_NAME_PTR, type);
	action->conf = &data->conf;
	if (action->type == RTE_FLOW_ACTION_TYPE_RSS)
		read_rss(json, data);
	else if (action->type == RTE_FLOW_ACTION_TYPE_MODIFY_FIELD)
		read_modify_field(json, data);
	else
		read_simple(json, action, data);
}

int
report_refusal(json_t *reply, int ret, const struct rte_flow_error *error)
{
	if (ret != 0)
		answer(reply, "{s{si si ss?}}", "refusal", "errno", rte_errno, "returned", ret,
		       "message", error->message);
	return 0;
}

/* With a handle it updates that action. */
static int
cmd_flow_share(json_t *args, json_t *reply)
{
	const struct rte_flow_indir_action_conf conf = {.ingress = 1};
	struct rte_flow_error error = {0};
	struct action_data data = {0};
	struct rte_flow_action action;
	json_int_t handle = 0;
	json_t *json;
	int port;

	unpack(args, "{si so s?I}", "port", &port, "action", &json, "handle", &handle);
	read_action(json, &action, &data);
	if (handle != 0)
		return report_refusal(reply,
				      rte_flow_action_handle_update(port, (void *)(uintptr_t)handle,
								    &action, &error),
				      &error);
	handle = (json_int_t)(uintptr_t)rte_flow_action_handle_create(port, &conf, &action, &error);
	answer(reply, "{sI}", "handle", handle);
	return report_refusal(reply, handle != 0 ? 0 : -rte_errno, &error);
}

static int
cmd_flow_unshare(json_t *args, json_t *reply __rte_unused)
{
	struct rte_flow_error error;
	json_int_t handle;
	int port;

	unpack(args, "{si sI}", "port", &port, "handle", &handle);
	return rte_flow_action_handle_destroy(port, (void *)(uintptr_t)handle, &error);
}

static int
cmd_flow_shared_count(json_t *args, json_t *reply)
{
	struct rte_flow_query_count count = {0};
	struct rte_flow_error error;
	int port, reset = 0, ret;
	json_int_t handle;

	unpack(args, "{si sI s?b}", "port", &port, "handle", &handle, "reset", &reset);
	count.reset = reset;
	ret = rte_flow_action_handle_query(port, (void *)(uintptr_t)handle, &count, &error);
	answer(reply, "{sI sI}", "hits", (json_int_t)count.hits, "bytes", (json_int_t)count.bytes);
	return ret;
}

static int
cmd_flow_age(json_t *args, json_t *reply)
{
	const struct rte_flow_action actions[2] = {{.type = RTE_FLOW_ACTION_TYPE_AGE}};
	struct rte_flow_query_age age = {0};
	struct rte_flow_error error;
	json_int_t flow;
	int port, ret;

	unpack(args, "{si sI}", "port", &port, "flow", &flow);
	ret = rte_flow_query(port, (void *)(uintptr_t)flow, actions, &age, &error);
	answer(reply, "{sb si}", "aged", (int)age.aged, "idle",
	       age.sec_since_last_hit_valid ? (int)age.sec_since_last_hit : -1);
	return ret;
}

static int
on_aged(uint16_t port, enum rte_eth_event_type type __rte_unused, void *unused __rte_unused,
	void *result __rte_unused)
{
	aged_events[port]++;
	return 0;
}

/* The events are those since the last call. Registering a callback again does nothing. */
static int
cmd_flow_aged(json_t *args, json_t *reply)
{
	const uint16_t port = unpack_port(args);
	const int events = atomic_exchange(&aged_events[port], 0);
	struct rte_flow_error error;
	json_t *list = json_array();
	void *contexts[MAX_AGED];
	const int count = rte_flow_get_aged_flows(port, contexts, MAX_AGED, &error);

	rte_eth_dev_callback_register(port, RTE_ETH_EVENT_FLOW_AGED, on_aged, NULL);
	for (int i = 0; i < count; i++)
		json_array_append_new(list, json_integer((json_int_t)(uintptr_t)contexts[i]));
	answer(reply, "{so si si}", "contexts", list, "events", events, "total",
	       rte_flow_get_aged_flows(port, NULL, 0, &error));
	return RTE_MIN(count, 0);
}

static int
cmd_flow_dump(json_t *args, json_t *reply)
{
	struct rte_flow_error error;
	json_int_t flow = 0;
	char *text = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&text, &size);
	int port, ret;

	unpack(args, "{si s?I}", "port", &port, "flow", &flow);
	ret = rte_flow_dev_dump(port, (void *)(uintptr_t)flow, file, &error);
	(void)fclose(file);
	answer(reply, "{ss}", "text", text);
	free(text);
	return ret;
}

/* DPDK's own Toeplitz hash of whole 32-bit words. */
static int
cmd_softrss(json_t *args, json_t *reply)
{
	uint32_t key[ACTION_BYTES / 4] = {0}, tuple[ACTION_BYTES / 4] = {0};
	const char *key_hex, *tuple_hex;
	size_t words;

	unpack(args, "{ss ss}", "key", &key_hex, "tuple", &tuple_hex);
	read_bytes(key_hex, key, sizeof(key));
	words = RTE_MIN(read_bytes(tuple_hex, tuple, sizeof(tuple)) / 4, RTE_DIM(key) - 1);
	for (size_t i = 0; i < words; i++)
		tuple[i] = rte_be_to_cpu_32(tuple[i]);
	answer(reply, "{sI}", "hash", (json_int_t)rte_softrss(tuple, words, (uint8_t *)key));
	return 0;
}

static const struct command action_commands[] = {
	{"flow_share", cmd_flow_share},
	{"flow_unshare", cmd_flow_unshare},
	{"flow_shared_count", cmd_flow_shared_count},
	{"flow_age", cmd_flow_age},
	{"flow_aged", cmd_flow_aged},
	{"flow_dump", cmd_flow_dump},
	{"softrss", cmd_softrss},
};

AGENT_REGISTER(action_commands)
