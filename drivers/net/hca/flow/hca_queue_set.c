/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>

#include "hca_port.h"
#include "flow/hca_queue_set.h"
#include "flow/hca_rss.h"
#include "flow/hca_rules.h"
#include "hw/hca_ring.h"
#include "rx/hca_rxq.h"
#include "verbs/hca_rq.h"
#include "verbs/hca_rqt.h"
#include "verbs/hca_verbs.h"

static int
compare_sets(const void *a, const void *b)
{
	const struct hca_queue_set *left = a, *right = b;
	int order = (int)left->count - (int)right->count;

	if (order == 0)
		order = memcmp(left->rss_key, right->rss_key, sizeof(left->rss_key));
	return order != 0 ? order
			  : memcmp(left->queues, right->queues, left->count * sizeof(uint16_t));
}

struct hca_queue_set *
hca_queue_set_get(struct hca_rules *rules, const uint16_t *queues, unsigned int count,
		  const uint8_t rss_key[HCA_RSS_KEY_SIZE])
{
	struct hca_queue_set *set = calloc(1, sizeof(*set) + count * sizeof(*queues));
	struct hca_queue_set **found;

	if (set == NULL)
		return NULL;
	set->count = count;
	memcpy(set->rss_key, rss_key, sizeof(set->rss_key));
	memcpy(set->queues, queues, count * sizeof(*queues));
	found = tsearch(set, &rules->queue_set_tree, compare_sets);
	if (found != NULL && *found == set)
		LIST_INSERT_HEAD(&rules->queue_sets, set, next);
	else
		free(set);
	if (found == NULL)
		return NULL;
	(*found)->refs++;
	return *found;
}

struct hca_queue_set *
hca_queue_set_get_none(struct hca_rules *rules)
{
	static const uint8_t no_rss_key[HCA_RSS_KEY_SIZE];
	static const uint16_t no_queue = UINT16_MAX;

	return hca_queue_set_get(rules, &no_queue, 1, no_rss_key);
}

static void
forget(struct hca_queue_set *set)
{
	hca_rqt_put(set->rqt);
	set->rqt = NULL;
}

void
hca_queue_set_put(struct hca_rules *rules, struct hca_queue_set *set)
{
	if (set == NULL || --set->refs != 0)
		return;
	tdelete(set, &rules->queue_set_tree, compare_sets);
	LIST_REMOVE(set, next);
	forget(set);
	free(set);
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

uint16_t
hca_queue_set_table_size(const struct hca_port *port, unsigned int entries)
{
	unsigned int wanted = RTE_MAX(rte_align32pow2(entries), HCA_RETA_SIZE);
	unsigned int most = RTE_MIN(port->device.caps.max_rss_table, HCA_MAX_RETA_SIZE);

	return (uint16_t)RTE_MIN(wanted, most);
}

int
hca_queue_set_resolve(struct hca_rules *rules, struct hca_queue_set *set)
{
	struct hca_port *port = hca_port(rules->dev);
	/* The table's size is a power of two, and a large one shares out any list evenly. */
	unsigned int size = rte_is_power_of_2(set->count)
				    ? set->count
				    : hca_queue_set_table_size(port, set->count);
	struct hca_rq_handle *rings[HCA_MAX_RETA_SIZE];

	if (set->rqt != NULL)
		return 0;
	for (unsigned int i = 0; i < size; i++) {
		int ret = find_ring(rules, set->queues[i % set->count], &rings[i]);

		if (ret != 0)
			return ret;
	}
	set->rqt = hca_rqt_create(&port->device, rings, size, set->rss_key);
	return set->rqt != NULL ? 0 : -ENOMEM;
}

void
hca_queue_sets_forget_queue(struct hca_rules *rules, uint16_t queue)
{
	struct hca_queue_set *set;

	LIST_FOREACH(set, &rules->queue_sets, next) {
		for (unsigned int i = 0; i < set->count && set->rqt != NULL; i++) {
			if (set->queues[i] != queue)
				continue;
			forget(set);
			set->ring_changed = rules->rings_changed = true;
		}
	}
}

void
hca_queue_sets_forget_all(struct hca_rules *rules)
{
	struct hca_queue_set *set;

	LIST_FOREACH(set, &rules->queue_sets, next)
		forget(set);
	hca_rq_handle_put(rules->sink);
	rules->sink = NULL;
}
