/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <time.h>

#include <rte_cycles.h>

#include "hca_port.h"
#include "hca_queue.h"
#include "flow/action/hca_age.h"
#include "verbs/flow/hca_counter.h"

/* A reading is a command, so a long round goes in slices that leave the port's lock to others. */
#define SLICE_NS (NS_PER_S / 100)
#define PAUSE_NS (NS_PER_S / 50)
/* The most that a query can report. */
#define MAX_SECONDS 0xffffffu

static uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static struct hca_ages *
ages_of(const struct rte_eth_dev *dev)
{
	return &hca_port(dev)->flows.ages;
}

void
hca_ages_init(struct hca_ages *ages)
{
	*ages = (struct hca_ages){0};
	TAILQ_INIT(&ages->watched);
	TAILQ_INIT(&ages->aged);
}

struct hca_age *
hca_age_create(struct rte_eth_dev *dev, struct hca_counter *counter, uint32_t timeout,
	       void *context)
{
	struct hca_ages *ages = ages_of(dev);
	struct hca_age *age = malloc(sizeof(*age));

	if (age == NULL)
		return NULL;
	*age = (struct hca_age){.counter = counter,
				.context = context,
				.last_hit = now_ns(),
				.timeout = timeout,
				.round = ages->round};
	if (TAILQ_EMPTY(&ages->watched)) {
		ages->due = age->last_hit + NS_PER_S;
		/* The interrupt thread then sets its timer. */
		hca_request_repair(dev->data->port_id);
	}
	TAILQ_INSERT_TAIL(&ages->watched, age, next);
	return age;
}

void
hca_age_destroy(struct rte_eth_dev *dev, struct hca_age *age)
{
	struct hca_ages *ages = ages_of(dev);

	if (age == NULL)
		return;
	TAILQ_REMOVE(age->aged ? &ages->aged : &ages->watched, age, next);
	ages->aged_count -= age->aged;
	free(age);
}

void
hca_age_query(const struct hca_age *age, struct rte_flow_query_age *query)
{
	*query = (struct rte_flow_query_age){
		.aged = age->aged,
		.sec_since_last_hit_valid = !age->aged,
		.sec_since_last_hit = RTE_MIN((now_ns() - age->last_hit) / NS_PER_S, MAX_SECONDS),
	};
}

int
hca_get_aged_flows(struct rte_eth_dev *dev, void **contexts, uint32_t room,
		   struct rte_flow_error *error)
{
	const struct hca_ages *ages = ages_of(dev);
	const struct hca_age *age;
	uint32_t count = 0;

	HCA_LOCK_PORT(dev);
	if (room == 0)
		return (int)ages->aged_count;
	if (contexts == NULL)
		return rte_flow_error_set(error, EINVAL, RTE_FLOW_ERROR_TYPE_UNSPECIFIED, NULL,
					  "contexts is NULL; give an array, or nb_contexts of 0");
	for (age = TAILQ_FIRST(&ages->aged); age != NULL && count < room;
	     age = TAILQ_NEXT(age, next))
		contexts[count++] = age->context;
	return (int)count;
}

/* A rule cannot be hit on a stopped port, and may have been hit if its counter cannot be read. */
static bool
may_be_in_use(const struct hca_port *port, struct hca_age *age)
{
	const uint64_t before = age->packets;
	struct hca_counts counts;

	if (!port->started || port->removed ||
	    hca_counter_read_in_round(age->counter, age->round, &counts) != 0)
		return true;
	age->packets = counts.packets;
	return age->packets != before;
}

/* Moves the first rule to the end of its list, or to the aged ones. */
static void
read_first(const struct hca_port *port, struct hca_ages *ages)
{
	struct hca_age *age = TAILQ_FIRST(&ages->watched);

	TAILQ_REMOVE(&ages->watched, age, next);
	age->round = ages->round;
	/* The reading may be as old as the round, so only the round's start can prove a silence. */
	if (may_be_in_use(port, age))
		age->last_hit = now_ns();
	else
		age->aged = ages->round_start >= age->last_hit + (uint64_t)age->timeout * NS_PER_S;
	TAILQ_INSERT_TAIL(age->aged ? &ages->aged : &ages->watched, age, next);
	ages->aged_count += age->aged;
	ages->untold |= age->aged;
}

static bool
is_round_over(const struct hca_ages *ages)
{
	return TAILQ_EMPTY(&ages->watched) || TAILQ_FIRST(&ages->watched)->round == ages->round;
}

uint64_t
hca_ages_watch(struct rte_eth_dev *dev)
{
	struct hca_ages *ages = ages_of(dev);
	const uint64_t start = now_ns();
	uint64_t now = start;

	if (start >= ages->due) {
		if (is_round_over(ages)) {
			ages->round++;
			ages->round_start = start;
		}
		for (; !is_round_over(ages) && now - start < SLICE_NS; now = now_ns())
			read_first(hca_port(dev), ages);
		ages->due = now + (is_round_over(ages) ? NS_PER_S : PAUSE_NS);
	}
	return TAILQ_EMPTY(&ages->watched) ? 0 : ages->due - now;
}

bool
hca_ages_take_news(struct rte_eth_dev *dev)
{
	HCA_LOCK_PORT(dev);
	const bool news = ages_of(dev)->untold;

	ages_of(dev)->untold = false;
	return news;
}
