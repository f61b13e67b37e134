/* SPDX-License-Identifier: BSD-3-Clause */

/* The AGE action. EAL's interrupt thread reads the counters of the rules once a second. */

#ifndef HCA_AGE_H
#define HCA_AGE_H

#include <sys/queue.h>

#include <ethdev_driver.h>
#include <rte_flow.h>

struct hca_counter;

struct hca_age {
	TAILQ_ENTRY(hca_age) next;
	struct hca_counter *counter;
	void *context;
	uint64_t packets;  /* at the last reading */
	uint64_t last_hit; /* when a reading last differed, in nanoseconds */
	uint32_t timeout;  /* in seconds */
	uint32_t round;	   /* the last one that read it */
	bool aged;
};

struct hca_ages {
	TAILQ_HEAD(hca_age_list, hca_age) watched, aged;
	unsigned int aged_count;
	uint32_t round;
	uint64_t round_start;
	uint64_t due; /* the time of the next reading */
	bool untold;  /* Rules have aged since the last event. */
};

void hca_ages_init(struct hca_ages *ages);
/* Returns NULL without memory. The counter must outlast the age. */
struct hca_age *hca_age_create(struct rte_eth_dev *dev, struct hca_counter *counter,
			       uint32_t timeout, void *context);
void hca_age_destroy(struct rte_eth_dev *dev, struct hca_age *age);
void hca_age_query(const struct hca_age *age, struct rte_flow_query_age *query);
int hca_get_aged_flows(struct rte_eth_dev *dev, void **contexts, uint32_t room,
		       struct rte_flow_error *error);

/* Reads the counters that are due. Returns the nanoseconds to the next call, or 0 for none. */
uint64_t hca_ages_watch(struct rte_eth_dev *dev);
/* Returns whether rules have aged since the last call. */
bool hca_ages_take_news(struct rte_eth_dev *dev);

#endif /* HCA_AGE_H */
