/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "firmware/dispatch.h"
#include "firmware/queues/options.h"
#include "firmware/queues/rq.h"
#include "firmware/queues/rqt.h"

#define RQT_COMMAND_SIZE 272
#define IN_BITMASK FIELD(0x80, 0x40)
#define RQT_CONTEXT FIELD(0x100, 0)
#define RQTC_RQT_MAX_SIZE FIELD(0xb0, 0x10)
#define RQTC_RQT_ACTUAL_SIZE FIELD(0xd0, 0x10)
#define RQTC_RQ_NUM(index) FIELD(0x788 + 0x20 * (index), 0x18)
#define ENTRY_SIZE 4
#define MODIFY_RQN_LIST 1

#define CAP_LOG_MAX_RQT FIELD(0x38b, 0x5)
#define CAP_LOG_MAX_RQT_SIZE FIELD(0x393, 0x5)
#define ETH_RSS_IND_TBL_CAP FIELD(0x14, 0x4)
#define LOG_MAX_RQT 16

static const struct fw_option unsupported[] = {
	{"list_q_type", {0xa5, 0x3}},
	{"rq_vhca_id_format", {0xc0, 0x1}},
	{0},
};

static struct fw_object *
object_of(struct rq *rq)
{
	return (struct fw_object *)((uint8_t *)rq - offsetof(struct fw_rq, rq));
}

static void
drop_entries(struct fw_object *object)
{
	struct fw_rqt *rqt = (struct fw_rqt *)object;

	while (rqt->size != 0)
		object_of(rqt->entries[--rqt->size])->users--;
}

static int
check_entries(struct fw_command *command, struct view context, uint32_t max_size)
{
	const uint32_t size = ifc_get(context, RQTC_RQT_ACTUAL_SIZE);

	if (size == 0 || !powerof2(size) || size > max_size)
		return fw_refuse(command, FW_BAD_PARAM,
				 "rqt_actual_size is %u, and must be a power of two up to %u", size,
				 max_size);
	if (command->in.size < RQT_COMMAND_SIZE + (size_t)size * ENTRY_SIZE)
		return fw_refuse(command, FW_BAD_INP_LEN, "the input ends before its %u entries do",
				 size);
	for (uint32_t i = 0; i < size; i++)
		if (fw_object_find(command, FW_RQ, ifc_get(context, RQTC_RQ_NUM(i))) == NULL)
			return -EINVAL;
	return fw_refuse_options(command, context, unsupported);
}

static void
set_entries(struct fw_rqt *rqt, struct view context)
{
	struct fw_tir *tir;

	drop_entries(&rqt->object);
	rqt->size = ifc_get(context, RQTC_RQT_ACTUAL_SIZE);
	for (uint32_t i = 0; i < rqt->size; i++) {
		struct fw_rq *rq = fw_object_get(rqt->object.function, FW_RQ,
						 ifc_get(context, RQTC_RQ_NUM(i)));

		rq->wq.object.users++;
		rqt->entries[i] = &rq->rq;
	}
	LIST_FOREACH(tir, &rqt->tirs, link)
		tir->tir.rqt_mask = rqt->size - 1;
}

static int
create_rqt(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, RQT_CONTEXT);
	const uint32_t max_size = ifc_get(context, RQTC_RQT_MAX_SIZE);
	struct fw_rqt *rqt;

	if (max_size > 1U << MODEL_MAX_LOG_RQT_SIZE)
		return fw_refuse(command, FW_BAD_PARAM, "an RQT has at most %u entries, and not %u",
				 1U << MODEL_MAX_LOG_RQT_SIZE, max_size);
	if (check_entries(command, context, max_size) < 0)
		return -EINVAL;
	rqt = fw_object_create(command, FW_RQT, sizeof(*rqt) + max_size * sizeof(struct rq *),
			       FW_ANY_NUMBER);
	if (rqt == NULL)
		return -EINVAL;
	rqt->object.unlink = drop_entries;
	rqt->max_size = max_size;
	set_entries(rqt, context);
	return 0;
}

static int
modify_rqt(struct fw_command *command)
{
	struct fw_rqt *rqt =
		fw_object_own(command, FW_RQT, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->in, RQT_CONTEXT);

	if (rqt == NULL)
		return -EINVAL;
	if (ifc_get(command->in, IN_BITMASK) != MODIFY_RQN_LIST)
		return fw_refuse(command, FW_BAD_PARAM, "the bitmask must be rqn_list");
	if (check_entries(command, context, rqt->max_size) < 0)
		return -EINVAL;
	set_entries(rqt, context);
	return 0;
}

static int
destroy_rqt(struct fw_command *command)
{
	return fw_object_destroy(command, FW_RQT, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_ETHERNET_OFFLOADS)
		ifc_set(page, ETH_RSS_IND_TBL_CAP, MODEL_MAX_LOG_RQT_SIZE);
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, CAP_LOG_MAX_RQT, LOG_MAX_RQT);
	ifc_set(page, CAP_LOG_MAX_RQT_SIZE, MODEL_MAX_LOG_RQT_SIZE);
}

static const struct fw_handler handlers[] = {
	{0x916, "CREATE_RQT", create_rqt, RQT_COMMAND_SIZE, 0, 0},
	{0x917, "MODIFY_RQT", modify_rqt, RQT_COMMAND_SIZE, 0, 0},
	{0x918, "DESTROY_RQT", destroy_rqt, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
