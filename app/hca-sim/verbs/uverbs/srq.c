/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for shared receive queues and XRC domains. */

#include <fcntl.h>
#include <sys/stat.h>

#include "verbs/uverbs/rdma.h"

static bool
has_file(const void *object, const void *wanted)
{
	const struct xrc_domain_object *domain = object, *other = wanted;

	return domain->object.context->port == other->object.context->port &&
	       domain->device == other->device && domain->inode == other->inode;
}

static int
find_by_file(int fd, uint32_t flags, struct xrc_domain_object *wanted)
{
	const struct xrc_domain_object *known;
	struct stat status;

	if (fstatat(fd, "", &status, AT_EMPTY_PATH) < 0)
		return -EBADF;
	wanted->device = status.st_dev;
	wanted->inode = status.st_ino;
	known = objects_search(OBJECT_XRC_DOMAIN, has_file, wanted);
	if (known == NULL)
		return flags & O_CREAT ? 0 : -EAGAIN;
	wanted->number = known->number;
	return flags & O_EXCL ? -EINVAL : 0;
}

int
command_open_xrcd(const struct command *command)
{
	static uint32_t last_number;
	const struct ib_uverbs_open_xrcd *request = command->in;
	struct ib_uverbs_open_xrcd_resp *response = command->out;
	struct xrc_domain_object wanted = {.object.context = command->context,
					   .number = ++last_number};
	struct xrc_domain_object *domain;
	int ret = (int)request->fd == -1 ? 0
					 : find_by_file((int)request->fd, request->oflags, &wanted);

	if (ret < 0)
		return ret;
	domain = object_create(command->context, OBJECT_XRC_DOMAIN, sizeof(*domain), 0);
	if (domain == NULL)
		return -ENOMEM;
	wanted.object = domain->object;
	*domain = wanted;
	response->xrcd_handle = domain->object.handle;
	return 0;
}

int
command_close_xrcd(const struct command *command)
{
	const struct ib_uverbs_close_xrcd *request = command->in;

	return object_destroy(command->context, OBJECT_XRC_DOMAIN, request->xrcd_handle);
}

static void
release_srq(struct object *object)
{
	rdma_rq_remove(&((struct srq_object *)object)->rdma_rq);
}

static void
announce_limit(struct rdma_rq *rdma_rq)
{
	events_raise(&CONTAINER_OF(rdma_rq, struct srq_object, rdma_rq)->object,
		     IBV_EVENT_SRQ_LIMIT_REACHED);
}

static uint32_t
power_of_two_from(uint32_t least)
{
	uint32_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static uint32_t
scatter_entries(const struct queue *queue)
{
	return (queue->stride - SRQ_NEXT_SEG_SIZE) / DS_SIZE;
}

static int
join_xrc_domain(struct srq_object *srq, const struct ib_uverbs_create_xsrq *request)
{
	const struct context *context = srq->object.context;
	struct xrc_domain_object *domain =
		object_find(context, OBJECT_XRC_DOMAIN, request->xrcd_handle);
	struct cq_object *cq = object_find(context, OBJECT_CQ, request->cq_handle);

	if (domain == NULL || cq == NULL)
		return -EINVAL;
	object_use(&srq->object, &domain->object);
	object_use(&srq->object, &cq->object);
	srq->rdma_rq.xrc_domain = domain->number;
	srq->rdma_rq.queue.cq = cq->cq;
	return 0;
}

static int
create_srq(const struct command *command, const struct ib_uverbs_create_xsrq *request)
{
	const struct mlx5_ib_create_srq *driver = command->driver_in;
	struct mlx5_ib_create_srq_resp *driver_response = command->driver_out;
	struct object *pd = object_find(command->context, OBJECT_PD, request->pd_handle);
	struct ib_uverbs_create_srq_resp *response = command->out;
	struct srq_object *srq;
	struct queue *queue;
	int ret;

	if (driver->flags != 0 || request->srq_type > IB_UVERBS_SRQT_XRC)
		return -EOPNOTSUPP;
	if (pd == NULL || !srq_size_is_valid(request->max_wr, request->max_sge))
		return -EINVAL;
	srq = object_create(command->context, OBJECT_SRQ, sizeof(*srq), 3);
	if (srq == NULL)
		return -ENOMEM;
	object_use(&srq->object, pd);
	srq->object.user_handle = request->user_handle;
	srq->rdma_rq = (struct rdma_rq){.linked = true, .below_limit = announce_limit};
	queue = &srq->rdma_rq.queue;
	*queue = (struct queue){
		.port = command->context->port,
		.ring = user_pointer(driver->buf_addr),
		.record = user_pointer(driver->db_addr),
		.size = power_of_two_from(request->max_wr + 1),
		.stride = power_of_two_from(SRQ_NEXT_SEG_SIZE + MAX(request->max_sge, 1) * DS_SIZE),
		.number = wire_new_rdma_number(command->context->port->index),
		.user_index = driver->uidx,
		.domain = object_number(pd),
	};
	queue_name_set(&queue->name, queue->port->index, "SRQ", queue->number);
	ret = ring_check(queue->ring, queue->size, queue->stride, queue->record);
	if (ret == 0 && request->srq_type == IB_UVERBS_SRQT_XRC)
		ret = join_xrc_domain(srq, request);
	if (ret < 0) {
		object_free(&srq->object);
		return ret;
	}
	rdma_rq_add(&srq->rdma_rq);
	srq->object.release = release_srq;
	*response = (struct ib_uverbs_create_srq_resp){.srq_handle = srq->object.handle,
						       .max_wr = queue->size - 1,
						       .max_sge = request->max_sge,
						       .srqn = queue->number};
	driver_response->srqn = queue->number;
	return 0;
}

int
command_create_srq(const struct command *command)
{
	const struct ib_uverbs_create_srq *basic = command->in;
	const struct ib_uverbs_create_xsrq request = {.user_handle = basic->user_handle,
						      .srq_type = IB_UVERBS_SRQT_BASIC,
						      .pd_handle = basic->pd_handle,
						      .max_wr = basic->max_wr,
						      .max_sge = basic->max_sge};

	return create_srq(command, &request);
}

int
command_create_xsrq(const struct command *command)
{
	return create_srq(command, command->in);
}

int
command_modify_srq(const struct command *command)
{
	const struct ib_uverbs_modify_srq *request = command->in;
	struct srq_object *srq = object_find(command->context, OBJECT_SRQ, request->srq_handle);

	if (srq == NULL || (request->attr_mask & ~(uint32_t)IBV_SRQ_LIMIT))
		return -EINVAL;
	if (request->attr_mask == 0)
		return 0;
	return srq_set_limit(&srq->rdma_rq, request->srq_limit);
}

int
command_query_srq(const struct command *command)
{
	const struct ib_uverbs_query_srq *request = command->in;
	const struct srq_object *srq =
		object_find(command->context, OBJECT_SRQ, request->srq_handle);
	struct ib_uverbs_query_srq_resp *response = command->out;

	if (srq == NULL)
		return -EINVAL;
	response->max_wr = srq->rdma_rq.queue.size - 1;
	response->max_sge = scatter_entries(&srq->rdma_rq.queue);
	response->srq_limit = srq->rdma_rq.limit;
	return 0;
}

int
command_destroy_srq(const struct command *command)
{
	const struct ib_uverbs_destroy_srq *request = command->in;
	struct ib_uverbs_destroy_srq_resp *response = command->out;

	return events_destroy_object(command->context, OBJECT_SRQ, request->srq_handle,
				     &response->events_reported);
}
