/* SPDX-License-Identifier: BSD-3-Clause */

/* Where rules send packets: from queue numbers to an RQT of the queues' present rings. */

#ifndef HCA_QUEUE_SET_H
#define HCA_QUEUE_SET_H

#include <sys/queue.h>

#include "verbs/hca_rqt.h"

struct hca_port;
struct hca_rules;

/* Queues, and the RSS key that spreads packets over them. Rules share equal sets. */
struct hca_queue_set {
	LIST_ENTRY(hca_queue_set) next;
	LIST_HEAD(, hca_rule) rules; /* that send packets to it */
	bool ring_changed;	     /* Those rules have yet to follow. */
	unsigned int refs;
	struct hca_rqt *rqt; /* NULL until an FTE needs it, and again when a ring is replaced */
	unsigned int count;
	uint8_t rss_key[HCA_RSS_KEY_SIZE];
	uint16_t queues[];
};

struct hca_queue_set *hca_queue_set_get(struct hca_rules *rules, const uint16_t *queues,
					unsigned int count,
					const uint8_t rss_key[HCA_RSS_KEY_SIZE]);
/* For rules that drop. It outlasts any change to queues or RSS. */
struct hca_queue_set *hca_queue_set_get_none(struct hca_rules *rules);
void hca_queue_set_put(struct hca_rules *rules, struct hca_queue_set *queue_set);
/* The size of a table for this many entries. It is smaller if the device allows no more. */
uint16_t hca_queue_set_table_size(const struct hca_port *port, unsigned int entries);
/* Gives the set an RQT of its queues' present rings, if it has none. */
int hca_queue_set_resolve(struct hca_rules *rules, struct hca_queue_set *queue_set);
/* For a queue that has a new ring. Call hca_rules_refresh() next. */
void hca_queue_sets_forget_queue(struct hca_rules *rules, uint16_t queue);
void hca_queue_sets_forget_all(struct hca_rules *rules);

#endif /* HCA_QUEUE_SET_H */
