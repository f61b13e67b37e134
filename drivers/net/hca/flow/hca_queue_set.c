/* SPDX-License-Identifier: BSD-3-Clause */

/* Where rules send packets: from queue numbers to the adapter's rings. */

#include <search.h>
#include <stdlib.h>

#include "hca_port.h"
#include "rx/hca_rxq.h"

static int
compare_targets(const void *a, const void *b)
{
	const struct hca_target *left = a, *right = b;
	int order = (int)left->count - (int)right->count;

	if (order == 0)
		order = memcmp(left->key, right->key, sizeof(left->key));
	return order != 0 ? order
			  : memcmp(left->queues, right->queues, left->count * sizeof(uint16_t));
}

struct hca_target *
hca_target_get(struct hca_rules *rules, const uint16_t *queues, unsigned int count,
	       const uint8_t key[HCA_RSS_KEY_SIZE])
{
	struct hca_target *target = calloc(1, sizeof(*target) + count * sizeof(*queues));
	struct hca_target **found;

	if (target == NULL)
		return NULL;
	target->count = count;
	memcpy(target->key, key, sizeof(target->key));
	memcpy(target->queues, queues, count * sizeof(*queues));
	found = tsearch(target, &rules->target_tree, compare_targets);
	if (found != NULL && *found == target)
		LIST_INSERT_HEAD(&rules->targets, target, next);
	else
		free(target);
	if (found == NULL)
		return NULL;
	(*found)->refs++;
	return *found;
}

struct hca_target *
hca_target_get_none(struct hca_rules *rules)
{
	static const uint8_t no_key[HCA_RSS_KEY_SIZE];
	static const uint16_t no_queue = UINT16_MAX;

	return hca_target_get(rules, &no_queue, 1, no_key);
}

static void
forget(struct hca_target *target)
{
	hca_fanout_put(target->fanout);
	target->fanout = NULL;
}

void
hca_target_put(struct hca_rules *rules, struct hca_target *target)
{
	if (target == NULL || --target->refs != 0)
		return;
	tdelete(target, &rules->target_tree, compare_targets);
	LIST_REMOVE(target, next);
	forget(target);
	free(target);
}

static int
find_ring(struct hca_rules *rules, uint16_t queue, struct hca_rq_handle **ring)
{
	const struct rte_eth_dev_data *data = rules->dev->data;
	const struct hca_rxq *rxq = queue < data->nb_rx_queues ? data->rx_queues[queue] : NULL;

	if (rxq == NULL && rules->sink == NULL) {
		struct hca_rq_conf conf = {.wqes = 4, .segs_per_wqe = 1, .socket = SOCKET_ID_ANY};
		struct hca_rq rq;
		int ret = hca_rq_create(&hca_port(rules->dev)->device, &rq, &conf);

		if (ret != 0)
			return ret;
		rules->sink = rq.handle;
	}
	*ring = rxq != NULL ? rxq->rq.handle : rules->sink;
	return 0;
}

int
hca_target_resolve(struct hca_rules *rules, struct hca_target *target)
{
	struct hca_port *port = hca_port(rules->dev);
	/* The table's size is a power of two, and a large one shares out any list evenly. */
	unsigned int size = rte_is_power_of_2(target->count) ? target->count : port->rss.reta_size;
	struct hca_rq_handle *rings[HCA_RETA_SIZE];

	if (target->fanout != NULL)
		return 0;
	for (unsigned int i = 0; i < size; i++) {
		int ret = find_ring(rules, target->queues[i % target->count], &rings[i]);

		if (ret != 0)
			return ret;
	}
	target->fanout = hca_fanout_create(&port->device, rings, size, target->key);
	return target->fanout != NULL ? 0 : -ENOMEM;
}

void
hca_targets_forget_queue(struct hca_rules *rules, uint16_t queue)
{
	struct hca_target *target;

	LIST_FOREACH(target, &rules->targets, next)
		for (unsigned int i = 0; i < target->count && target->fanout != NULL; i++)
			if (target->queues[i] == queue)
				forget(target);
}

void
hca_targets_forget_all(struct hca_rules *rules)
{
	struct hca_target *target;

	LIST_FOREACH(target, &rules->targets, next)
		forget(target);
	hca_rq_handle_put(rules->sink);
	rules->sink = NULL;
}
