/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands for completion queues, receive work queues and their indirection tables. */

#include <infiniband/verbs.h>

#include "firmware/queues/rq.h"
#include "firmware/queues/rqt.h"
#include "inject/random.h"
#include "verbs/devx/firmware.h"
#include "verbs/uverbs/command.h"

#define CQ_FLAGS_KNOWN (IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION | IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN)

int
command_attach_queue(struct queue *queue, const char *kind, struct object *owner, struct object *pd,
		     struct cq_object *cq)
{
	if (cq == NULL)
		return -EINVAL;
	/* This is Linux's get_ts_format(). */
	if (cq->wants_free_running && owner->context->port->model->real_time_stamps)
		return -EOPNOTSUPP;
	queue->port = owner->context->port;
	queue->cq = cq->cq;
	if (queue->number == 0)
		queue->number = object_number(owner);
	queue->domain = object_number(pd);
	queue_name_set(&queue->name, queue->port->index, kind, queue->number);
	object_use(owner, &cq->object);
	owner->queues[owner->queues[0] != NULL] = queue;
	return 0;
}

int
command_init_queue(struct queue *queue, const char *kind, struct object *owner, struct object *pd,
		   struct cq_object *cq)
{
	int ret = queue_check(queue);

	if (ret == 0)
		ret = command_attach_queue(queue, kind, owner, pd, cq);
	if (ret < 0)
		return ret;
	TRACE("%s: %u entries of %u bytes at %p, record at %p, completing on %s", queue->name.text,
	      queue->size, queue->stride, (const void *)queue->ring, (const void *)queue->record,
	      queue->cq->name.text);
	return 0;
}

int
command_create_channel(const struct command *command)
{
	struct ib_uverbs_create_comp_channel_resp *response = command->out;
	int fd = events_open_channel(command->context);

	if (fd < 0)
		return fd;
	response->fd = fd;
	return 0;
}

static int
choose_mini_format(struct cq *cq, const struct model *model, uint8_t format)
{
	if (format == MLX5_IB_CQE_RES_FORMAT_HASH)
		cq->mini_format = CQ_MINI_HASH;
	else if (format == MLX5_IB_CQE_RES_FORMAT_CSUM)
		cq->mini_format = CQ_MINI_CHECKSUM;
	else if (format == MLX5_IB_CQE_RES_FORMAT_CSUM_STRIDX)
		cq->mini_format = CQ_MINI_CHECKSUM_AND_STRIDE;
	else
		return -EINVAL;
	return cq_mini_format_is_offered(model, cq->mini_format) ? 0 : -EOPNOTSUPP;
}

static int
retire_cq(struct object *object)
{
	return firmware_destroy(object->context, DESTROY_CQ, object_number(object));
}

static struct cq_object *
add_cq(struct context *context)
{
	struct cq_object *created = object_create(context, OBJECT_CQ, sizeof(*created), 0);
	struct cq_backing *backing;

	if (created == NULL)
		return NULL;
	backing = firmware_add(context, FW_CQ, sizeof(*backing));
	if (backing == NULL) {
		object_free(&created->object);
		return NULL;
	}
	backing->owner = created;
	created->cq = &backing->firmware.cq;
	created->object.backing = &backing->firmware.object;
	created->object.retire = retire_cq;
	return created;
}

static int
create_cq(const struct command *command, const struct ib_uverbs_ex_create_cq *request)
{
	const struct mlx5_ib_create_cq *driver = command->driver_in;
	struct mlx5_ib_create_cq_resp *driver_response = command->driver_out;
	struct ib_uverbs_ex_create_cq_resp *response = command->out;
	struct context *context = command->context;
	struct cq cq = {
		.ring = user_pointer(driver->buf_addr),
		.record = user_pointer(driver->db_addr),
		.size = request->cqe + 1,
		.stride = driver->cqe_size,
		.ignore_overrun = request->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN,
		.compress = driver->cqe_comp_en ? context->settings->compress : WIRE_COMPRESS_NEVER,
		.manner = &context->port->manner,
		.pcie = &context->port->pcie,
	};
	struct cq_object *created;
	int ret;

	if ((request->flags & ~CQ_FLAGS_KNOWN) ||
	    (driver->flags &
	     ~(MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX | MLX5_IB_CREATE_CQ_FLAGS_REAL_TIME_TS)))
		return -EOPNOTSUPP;
	ret = driver->cqe_comp_en
		      ? choose_mini_format(&cq, context->port->model, driver->cqe_comp_res_format)
		      : 0;
	if (ret < 0)
		return ret;
	if (!cq_size_is_valid(&cq) || request->comp_vector != 0)
		return -EINVAL;
	ret = ring_check(cq.ring, cq.size, cq.stride, cq.record);
	if (ret < 0)
		return ret;
	created = add_cq(context);
	if (created == NULL)
		return -ENOMEM;
	driver_response->cqn = object_number(&created->object);
	queue_name_set(&cq.name, context->port->index, "CQ", driver_response->cqn);
	cq.random = random_at(context->port->plan->seed, driver_response->cqn);
	*created->cq = cq;
	created->wants_free_running = request->flags & IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	created->object.user_handle = request->user_handle;
	if (request->comp_channel >= 0)
		ret = events_attach_cq(created, request->comp_channel);
	if (ret < 0) {
		object_destroy(context, OBJECT_CQ, created->object.handle);
		return ret;
	}
	TRACE("%s: %u entries of %u bytes at %p, record at %p, compression %s", cq.name.text,
	      cq.size, cq.stride, (void *)cq.ring, (const void *)cq.record,
	      driver->cqe_comp_en ? "allowed" : "off");
	response->base.cq_handle = created->object.handle;
	response->base.cqe = request->cqe;
	response->response_length = sizeof(*response);
	return 0;
}

int
command_create_cq(const struct command *command)
{
	const struct ib_uverbs_create_cq *legacy = command->in;
	const struct ib_uverbs_ex_create_cq request = {.user_handle = legacy->user_handle,
						       .cqe = legacy->cqe,
						       .comp_vector = legacy->comp_vector,
						       .comp_channel = legacy->comp_channel};

	return create_cq(command, &request);
}

int
command_create_cq_ex(const struct command *command)
{
	return create_cq(command, command->in);
}

int
command_destroy_cq(const struct command *command)
{
	const struct ib_uverbs_destroy_cq *request = command->in;
	const struct cq_object *cq = object_find(command->context, OBJECT_CQ, request->cq_handle);
	struct ib_uverbs_destroy_cq_resp *response = command->out;

	if (cq != NULL && object_is_unused(&cq->object))
		response->comp_events_reported = events_withdraw(cq);
	return events_destroy_object(command->context, OBJECT_CQ, request->cq_handle,
				     &response->async_events_reported);
}

static void
release_rq(struct fw_object *object)
{
	port_remove_rq(&((struct fw_rq *)object)->rq);
}

static int
retire_wq(struct object *object)
{
	return firmware_destroy(object->context, DESTROY_RQ, object_number(object));
}

static int
check_strides(const struct model *model, const struct mlx5_ib_create_wq *driver)
{
	if (driver->two_byte_shift_en)
		return -EOPNOTSUPP;
	return rq_check_strides(model, driver->single_stride_log_num_of_bytes,
				driver->single_wqe_log_num_of_strides, 1U << driver->rq_wqe_shift);
}

int
command_create_wq(const struct command *command)
{
	const struct ib_uverbs_ex_create_wq *request = command->in;
	const struct mlx5_ib_create_wq *driver = command->driver_in;
	struct object *pd = object_find(command->context, OBJECT_PD, request->pd_handle);
	struct cq_object *cq = object_find(command->context, OBJECT_CQ, request->cq_handle);
	struct ib_uverbs_ex_create_wq_resp *response = command->out;
	bool striding = driver->comp_mask & MLX5_IB_CREATE_WQ_STRIDING_RQ;
	struct fw_rq *backing;
	struct wq_object *wq;
	int ret;

	if ((driver->comp_mask & ~MLX5_IB_CREATE_WQ_STRIDING_RQ) || driver->flags != 0 ||
	    (request->create_flags & ~IBV_WQ_FLAGS_CVLAN_STRIPPING))
		return -EOPNOTSUPP;
	if (pd == NULL || request->wq_type != IBV_WQT_RQ || driver->rq_wqe_shift >= 32)
		return -EINVAL;
	ret = striding ? check_strides(command->context->port->model, driver) : 0;
	if (ret < 0)
		return ret;
	wq = object_create(command->context, OBJECT_WQ, sizeof(*wq), 2);
	if (wq == NULL)
		return -ENOMEM;
	backing = firmware_add(command->context, FW_RQ, sizeof(*backing));
	if (backing == NULL) {
		object_free(&wq->object);
		return -ENOMEM;
	}
	wq->rq = &backing->rq;
	wq->object.backing = &backing->wq.object;
	wq->object.retire = retire_wq;
	object_use(&wq->object, pd);
	wq->object.user_handle = request->user_handle;
	wq->rq->strip_vlan = request->create_flags & IBV_WQ_FLAGS_CVLAN_STRIPPING;
	wq->rq->queue = (struct queue){
		.ring = user_pointer(driver->buf_addr),
		.record = user_pointer(driver->db_addr),
		.size = driver->rq_wqe_count,
		.stride = 1U << driver->rq_wqe_shift,
		.user_index = driver->user_index,
	};
	ret = command_init_queue(&wq->rq->queue, "RQ", &wq->object, pd, cq);
	if (ret == 0)
		ret = port_add_rq(wq->rq);
	if (ret < 0) {
		fw_object_free(&backing->wq.object);
		object_free(&wq->object);
		return ret;
	}
	if (striding)
		rq_use_strides(wq->rq, 1U << driver->single_stride_log_num_of_bytes,
			       1U << driver->single_wqe_log_num_of_strides);
	backing->wq.object.release = release_rq;
	*response = (struct ib_uverbs_ex_create_wq_resp){
		.response_length = sizeof(*response),
		.wq_handle = wq->object.handle,
		.max_wr = request->max_wr,
		.max_sge = request->max_sge,
		.wqn = wq->rq->queue.number,
	};
	return 0;
}

static int
change_wq_state(struct rq *rq, uint32_t state)
{
	static const enum queue_state states[] = {
		[IBV_WQS_RESET] = QUEUE_RESET,
		[IBV_WQS_RDY] = QUEUE_READY,
		[IBV_WQS_ERR] = QUEUE_ERROR,
	};

	if (state > IBV_WQS_ERR || !queue_may_enter(&rq->queue, states[state]))
		return -EINVAL;
	rq_set_state(rq, states[state]);
	TRACE("%s: to state %u", rq->queue.name.text, state);
	return 0;
}

int
command_modify_wq(const struct command *command)
{
	const struct ib_uverbs_ex_modify_wq *request = command->in;
	struct wq_object *wq = object_find(command->context, OBJECT_WQ, request->wq_handle);
	uint32_t flags_mask = request->attr_mask & IBV_WQ_ATTR_FLAGS ? request->flags_mask : 0;

	if (wq == NULL || request->attr_mask == 0)
		return -EINVAL;
	if (flags_mask & ~IBV_WQ_FLAGS_CVLAN_STRIPPING)
		return -EOPNOTSUPP;
	if ((request->attr_mask & IBV_WQ_ATTR_STATE) &&
	    change_wq_state(wq->rq, request->wq_state) < 0)
		return -EINVAL;
	if (flags_mask != 0)
		wq->rq->strip_vlan = request->flags & IBV_WQ_FLAGS_CVLAN_STRIPPING;
	return 0;
}

int
command_destroy_wq(const struct command *command)
{
	const struct ib_uverbs_ex_destroy_wq *request = command->in;
	struct ib_uverbs_ex_destroy_wq_resp *response = command->out;

	response->response_length = sizeof(*response);
	return events_destroy_object(command->context, OBJECT_WQ, request->wq_handle,
				     &response->events_reported);
}

static int
retire_rss_table(struct object *object)
{
	return firmware_destroy(object->context, DESTROY_RQT, object_number(object));
}

int
command_create_rss_table(const struct command *command)
{
	const struct ib_uverbs_ex_create_rwq_ind_table *request = command->in;
	struct ib_uverbs_ex_create_rwq_ind_table_resp *response = command->out;
	struct rqt_object *table;
	int size = rqt_size(request->log_ind_tbl_size);

	if (size < 0)
		return size;
	if (command->in_length < sizeof(*request) + size * sizeof(request->wq_handles[0]))
		return -EINVAL;
	table = object_create(command->context, OBJECT_RQT, sizeof(*table), size);
	if (table == NULL)
		return -ENOMEM;
	table->rqt = firmware_add(command->context, FW_RQT,
				  sizeof(*table->rqt) + size * sizeof(struct rq *));
	if (table->rqt == NULL) {
		object_free(&table->object);
		return -ENOMEM;
	}
	table->rqt->size = size;
	table->object.backing = &table->rqt->object;
	table->object.retire = retire_rss_table;
	for (int i = 0; i < size; i++) {
		struct wq_object *wq =
			object_find(command->context, OBJECT_WQ, request->wq_handles[i]);

		if (wq == NULL) {
			fw_object_free(&table->rqt->object);
			object_free(&table->object);
			return -EINVAL;
		}
		object_use(&table->object, &wq->object);
		table->rqt->entries[i] = wq->rq;
	}
	response->response_length = sizeof(*response);
	response->ind_tbl_handle = table->object.handle;
	response->ind_tbl_num = object_number(&table->object);
	return 0;
}

int
command_destroy_rss_table(const struct command *command)
{
	const struct ib_uverbs_ex_destroy_rwq_ind_table *request = command->in;

	return object_destroy(command->context, OBJECT_RQT, request->ind_tbl_handle);
}
