/* SPDX-License-Identifier: BSD-3-Clause */

/* Verbs objects: their handles, and who depends on whom. */

#ifndef HCA_SIM_OBJECT_H
#define HCA_SIM_OBJECT_H

#include "firmware/queues/cq.h"
#include "verbs/uverbs/context.h"

/* Among verbs, an object depends only on types before its own. */
enum object_type {
	OBJECT_PD,
	OBJECT_XRC_DOMAIN,
	OBJECT_MR,
	OBJECT_WINDOW,
	OBJECT_ADDRESS,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_WQ,
	OBJECT_RQT,
	OBJECT_QP,
	OBJECT_RDMA_QP,
	OBJECT_UMEM,
	OBJECT_DEVX,
	OBJECT_COUNTERS,
	OBJECT_ANCHOR,
	OBJECT_FLOW_ACTION,
	OBJECT_MATCHER,
	OBJECT_FLOW,
	OBJECT_TYPES,
};

/* The first member of every object. */
struct object {
	struct context *context;
	enum object_type type;
	uint32_t handle;
	uint32_t users;
	uint64_t user_handle;	 /* names it in events */
	struct queue *queues[2]; /* those that it owns, or NULL */
	bool failed;
	uint32_t events; /* asynchronous ones that were raised, and not withdrawn */
	uint32_t parent_count;
	struct object **parents;
	void (*release)(struct object *object); /* undoes what the device knows of it, if set */

	/* These two are for an object that the firmware keeps too, and that may be used there. */
	const struct fw_object *backing;
	int (*retire)(struct object *object); /* has the firmware destroy it, which may refuse */
};

struct cq_object {
	struct object object;
	struct cq *cq;		     /* in its backing */
	bool wants_free_running;     /* timestamps */
	struct event_queue *channel; /* or NULL */
	int channel_fd;		     /* the program's */
};

/* The firmware keeps a CQ of verbs among its own, so that queues of DevX can complete there. */
struct cq_backing {
	struct fw_cq firmware;
	struct cq_object *owner;
};

/* Likewise, an RQT of DevX can hold a WQ of verbs, and a TIR of DevX can use their table. */
struct wq_object {
	struct object object;
	struct rq *rq; /* in its backing */
};

struct rqt_object {
	struct object object;
	struct fw_rqt *rqt; /* its backing */
};

/* A zeroed object of the given size, with a handle, or NULL. */
void *object_create(struct context *context, enum object_type type, size_t size,
		    uint32_t max_parents);

/* The parent cannot be destroyed while the object lives. */
void object_use(struct object *object, struct object *parent);

void *object_find(const struct context *context, enum object_type type, uint32_t handle);

/* Destroy an object that has no users. */
void object_free(struct object *object);

/* Returns 0, -EINVAL for a bad handle, -EBUSY, or the firmware's refusal. */
int object_destroy(const struct context *context, enum object_type type, uint32_t handle);

void objects_destroy_all(const struct context *context);

/* The first object of the type, in any context of this process, that `matches` accepts. */
void *objects_search(enum object_type type, bool (*matches)(const void *object, const void *wanted),
		     const void *wanted);

/* The visitor must not create or destroy any object. */
void objects_visit(const struct context *context, void (*visit)(struct object *object));

/* The number of live objects in all contexts of this process. */
uint32_t objects_count(void);

static inline bool
object_is_unused(const struct object *object)
{
	return object->users == 0 && (object->backing == NULL || object->backing->users == 0);
}

/* The number of a queue or a domain, which is unique in the process among those of its type. */
static inline uint32_t
object_number(const struct object *object)
{
	return object->backing != NULL ? object->backing->number : object->handle + 0x100;
}

#endif /* HCA_SIM_OBJECT_H */
