/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands that move a QP from state to state, and QUERY_QP. */

#include <errno.h>

#include "device/rdma/path.h"
#include "device/rdma/qp_state.h"
#include "firmware/dispatch.h"
#include "firmware/rdma/qpc.h"

enum {
	RST2INIT_QP = 0x502,
	INIT2RTR_QP = 0x503,
	RTR2RTS_QP = 0x504,
	RTS2RTS_QP = 0x505,
	SQERR2RTS_QP = 0x506,
	TO_ERR_QP = 0x507,
	TO_RST_QP = 0x50a,
	QUERY_QP = 0x50b,
	INIT2INIT_QP = 0x50e,
};

/* The bits of opt_param_mask: enum mlx5_qp_optpar in Linux's mlx5/qp.h. */
enum {
	OPTPAR_RRE = 1 << 1,
	OPTPAR_RAE = 1 << 2,
	OPTPAR_RWE = 1 << 3,
	OPTPAR_PKEY_INDEX = 1 << 4,
	OPTPAR_Q_KEY = 1 << 5,
	OPTPAR_RNR_TIMEOUT = 1 << 6,
	OPTPAR_PM_STATE = 1 << 10,
	OPTPAR_PRI_PORT = 1 << 16,
};

/* An address path, ads. ADS_ROUTE is all its fields from the source's index to the priority. */
#define ADS_PKEY_INDEX FIELD(0x10, 0x10)
#define ADS_ACK_TIMEOUT FIELD(0x40, 0x05)
#define ADS_ROUTE FIELD(0x48, 0xe0)
#define ADS_SRC_ADDR_INDEX FIELD(0x48, 0x08)
#define ADS_HOP_LIMIT FIELD(0x58, 0x08)
#define ADS_TCLASS FIELD(0x64, 0x08)
#define ADS_FLOW_LABEL FIELD(0x6c, 0x14)
#define ADS_RGID_RIP FIELD(0x80, 0x80)
#define ADS_DSCP FIELD(0x10a, 0x06)
#define ADS_UDP_SPORT FIELD(0x110, 0x10)
#define ADS_ETH_PRIO FIELD(0x121, 0x03)
#define ADS_VHCA_PORT_NUM FIELD(0x128, 0x08)
#define ADS_RMAC FIELD(0x130, 0x30)

#define PM_MIGRATED 3
#define ECN_BITS 2
#define MTU_OF_CODE_0 128
#define ANY_STATE (-1)

/* The library numbers the states as verbs does, and the adapter differently. */
static const struct {
	const char *name;
	uint8_t code;
} states[] = {
	[ROCE_RESET] = {"RST", 0}, [ROCE_INIT] = {"INIT", 1}, [ROCE_RTR] = {"RTR", 2},
	[ROCE_RTS] = {"RTS", 3},   [ROCE_SQE] = {"SQERR", 4}, [ROCE_ERROR] = {"ERR", 6},
};

static struct field
in_primary_path(struct field field)
{
	return FIELD(QPC_PRIMARY_ADDRESS_PATH.offset + field.offset, field.width);
}

static void
copy_field(struct view to, struct view from, struct field field)
{
	if (field.width <= 64)
		ifc_set(to, field, ifc_get(from, field));
	else
		ifc_copy(ifc_part(to, field), ifc_part(from, field));
}

/*
 * Copies into the context the fields that the move demands, and those that opt_param_mask names.
 * Returns their attributes, and leaves in *options the bits that name no field.
 */
static uint32_t
take_fields(struct view context, struct view given, uint32_t required, uint32_t *options)
{
	const struct {
		uint32_t attribute;
		uint32_t option;
		struct field field;
	} parts[] = {
		{QP_ACCESS_FLAGS, OPTPAR_RRE, QPC_RRE},
		{QP_ACCESS_FLAGS, OPTPAR_RWE, QPC_RWE},
		{QP_ACCESS_FLAGS, OPTPAR_RAE, QPC_RAE},
		{QP_PKEY_INDEX, OPTPAR_PKEY_INDEX, in_primary_path(ADS_PKEY_INDEX)},
		{QP_PORT, OPTPAR_PRI_PORT, in_primary_path(ADS_VHCA_PORT_NUM)},
		{QP_QKEY, OPTPAR_Q_KEY, QPC_Q_KEY},
		{QP_AV, 0, in_primary_path(ADS_ROUTE)},
		{QP_AV, 0, in_primary_path(ADS_RMAC)},
		{QP_PATH_MTU, 0, QPC_MTU},
		{QP_TIMEOUT, 0, in_primary_path(ADS_ACK_TIMEOUT)},
		{QP_RETRY_CNT, 0, QPC_RETRY_COUNT},
		{QP_RNR_RETRY, 0, QPC_RNR_RETRY},
		{QP_RQ_PSN, 0, QPC_NEXT_RCV_PSN},
		{QP_MAX_QP_RD_ATOMIC, 0, QPC_LOG_SRA_MAX},
		{QP_MIN_RNR_TIMER, OPTPAR_RNR_TIMEOUT, QPC_MIN_RNR_NAK},
		{QP_SQ_PSN, 0, QPC_NEXT_SEND_PSN},
		{QP_MAX_DEST_RD_ATOMIC, 0, QPC_LOG_RRA_MAX},
		{QP_PATH_MIG_STATE, OPTPAR_PM_STATE, QPC_PM_STATE},
		{QP_DEST_QPN, 0, QPC_REMOTE_QPN},
	};
	uint32_t taken = 0;

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
		if (!(required & parts[i].attribute) && !(*options & parts[i].option))
			continue;
		copy_field(context, given, parts[i].field);
		taken |= parts[i].attribute;
		*options &= ~parts[i].option;
	}
	return taken;
}

static struct qp_change
change_of(struct view context, enum roce_state state, uint32_t mask)
{
	const struct view primary = ifc_part(context, QPC_PRIMARY_ADDRESS_PATH);

	return (struct qp_change){
		.mask = mask,
		.state = state,
		.attributes.qkey = ifc_get(context, QPC_Q_KEY),
		.attributes.mtu = MTU_OF_CODE_0 << ifc_get(context, QPC_MTU),
		.attributes.peer_qpn = ifc_get(context, QPC_REMOTE_QPN),
		.attributes.receive_psn = ifc_get(context, QPC_NEXT_RCV_PSN),
		.attributes.send_psn = ifc_get(context, QPC_NEXT_SEND_PSN),
		.attributes.rights = (ifc_get(context, QPC_RRE) ? ROCE_REMOTE_READ : 0) |
				     (ifc_get(context, QPC_RWE) ? ROCE_REMOTE_WRITE : 0) |
				     (ifc_get(context, QPC_RAE) ? ROCE_REMOTE_ATOMIC : 0),
		.attributes.timeout = ifc_get(primary, ADS_ACK_TIMEOUT),
		.attributes.retry_count = ifc_get(context, QPC_RETRY_COUNT),
		.attributes.rnr_retry = ifc_get(context, QPC_RNR_RETRY),
		.attributes.min_rnr_timer = ifc_get(context, QPC_MIN_RNR_NAK),
		.attributes.max_rd_atomic = 1U << ifc_get(context, QPC_LOG_SRA_MAX),
		.attributes.max_dest_rd_atomic = 1U << ifc_get(context, QPC_LOG_RRA_MAX),
		.attributes.migration =
			ifc_get(context, QPC_PM_STATE) == PM_MIGRATED ? ROCE_MIGRATED : ROCE_REARM,
		.port = ifc_get(primary, ADS_VHCA_PORT_NUM),
		.pkey_index = ifc_get(primary, ADS_PKEY_INDEX),
	};
}

static int
take_path(struct fw_command *command, struct view context, struct roce_path *path)
{
	const struct view ads = ifc_part(context, QPC_PRIMARY_ADDRESS_PATH);
	const uint8_t index = ifc_get(ads, ADS_SRC_ADDR_INDEX);

	*path = (struct roce_path){
		.flow_label = ifc_get(ads, ADS_FLOW_LABEL),
		.source_port = ifc_get(ads, ADS_UDP_SPORT),
		.traffic_class = ifc_get(ads, ADS_DSCP) << ECN_BITS |
				 (ifc_get(ads, ADS_TCLASS) & ((1U << ECN_BITS) - 1)),
		.hop_limit = ifc_get(ads, ADS_HOP_LIMIT),
	};
	wire_mac_bytes(ifc_get(ads, ADS_RMAC), path->destination_mac);
	ifc_copy(VIEW_OF(path->destination_gid), ifc_part(ads, ADS_RGID_RIP));
	if (path_set_source(command->function->port, index, ifc_get(ads, ADS_ETH_PRIO), path) < 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "RoCE address %u is empty, or not of the destination's IP version",
				 index);
	return 0;
}

static struct fw_qp *
qp_of(struct fw_command *command)
{
	return fw_object_own(command, FW_QP, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static int
move(struct fw_command *command, struct fw_qp *qp, int from, enum roce_state to)
{
	uint32_t options = ifc_get(command->in, QP_OPT_PARAM_MASK);
	uint8_t context[QPC_SIZE];
	enum roce_state state;
	struct qp_change change;
	uint32_t mask;

	if (qp == NULL)
		return -EINVAL;
	state = roce_qp_state(qp->qp.roce);
	if (from == ANY_STATE ? state == ROCE_RESET && to != ROCE_RESET : from != (int)state)
		return fw_refuse(command, FW_BAD_QP_STATE, "QP %#x is in state %s", qp->qp.number,
				 states[state].name);
	memcpy(context, qp->context, sizeof(context));
	mask = take_fields(VIEW_OF(context), ifc_part(command->in, QP_QPC),
			   qp_required_attributes(&qp->qp, to), &options);
	if (options != 0 || ifc_get(command->in, QP_ECE) != 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model has no ECE, and no optional parameters %#x", options);
	/* Linux gives both halves of an XRC connection the responder's RNR timer. */
	if (qp->qp.transport == ROCE_XRC)
		mask &= qp_attributes(&qp->qp);
	change = change_of(VIEW_OF(context), to, mask);
	if ((mask & QP_AV) && take_path(command, VIEW_OF(context), &change.attributes.path) < 0)
		return -EINVAL;
	if (qp_apply_change(&qp->qp, &change) < 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "QP %#x does not take an optional parameter here, or its port, "
				 "P_Key index, MTU, pm_state or limit on reads is out of range",
				 qp->qp.number);
	memcpy(qp->context, context, sizeof(context));
	TRACE("QP %#x: from %s to %s", qp->qp.number, states[state].name, states[to].name);
	return 0;
}

static int
rst2init_qp(struct fw_command *command)
{
	const struct view given = ifc_part(command->in, QP_QPC);
	const uint32_t pd = ifc_get(given, QPC_PD);
	const uint32_t counter_set = ifc_get(given, QPC_COUNTER_SET_ID);
	struct fw_q_counter *counter = NULL;
	struct fw_qp *qp = qp_of(command);

	if (qp == NULL)
		return -EINVAL;
	if (counter_set != 0) {
		counter = fw_object_find(command, FW_Q_COUNTER, counter_set);
		if (counter == NULL)
			return -EINVAL;
	}
	/* Linux creates its UMR QP without a PD, and names one only here. */
	if (qp->qp.role == QP_UMR && fw_object_find(command, FW_PD, pd) == NULL)
		return -EINVAL;
	if (move(command, qp, ROCE_RESET, ROCE_INIT) < 0)
		return -EINVAL;
	if (qp->qp.role == QP_UMR)
		qp->qp.domain = qp->qp.sq.queue.domain = pd;
	fw_qp_count_in(qp, counter);
	ifc_set(VIEW_OF(qp->context), QPC_COUNTER_SET_ID, counter_set);
	return 0;
}

static int
init2init_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ROCE_INIT, ROCE_INIT);
}

static int
init2rtr_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ROCE_INIT, ROCE_RTR);
}

static int
rtr2rts_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ROCE_RTR, ROCE_RTS);
}

static int
rts2rts_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ROCE_RTS, ROCE_RTS);
}

static int
sqerr2rts_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ROCE_SQE, ROCE_RTS);
}

static int
to_err_qp(struct fw_command *command)
{
	return move(command, qp_of(command), ANY_STATE, ROCE_ERROR);
}

static int
to_rst_qp(struct fw_command *command)
{
	struct fw_qp *qp = qp_of(command);

	if (qp == NULL || move(command, qp, ANY_STATE, ROCE_RESET) < 0)
		return -EINVAL;
	fw_qp_count_in(qp, NULL);
	memcpy(qp->context, qp->created, sizeof(qp->context));
	return 0;
}

static int
query_qp(struct fw_command *command)
{
	const struct view context = ifc_part(command->out, QP_QPC);
	struct fw_qp *qp = qp_of(command);

	if (qp == NULL)
		return -EINVAL;
	ifc_copy(context, VIEW_OF(qp->context));
	ifc_set(context, QPC_STATE, states[roce_qp_state(qp->qp.roce)].code);
	ifc_set(context, QPC_HW_SQ_WQEBB_COUNTER, qp->qp.sq.queue.consumer);
	ifc_set(context, QPC_SW_SQ_WQEBB_COUNTER, qp->qp.sq.producer);
	ifc_set(context, QPC_HW_RQ_COUNTER, qp->qp.rq.queue.consumer);
	return 0;
}

static const struct fw_handler handlers[] = {
	{RST2INIT_QP, "RST2INIT_QP", rst2init_qp, QP_COMMAND_SIZE, 0, 0},
	{INIT2INIT_QP, "INIT2INIT_QP", init2init_qp, QP_COMMAND_SIZE, 0, 0},
	{INIT2RTR_QP, "INIT2RTR_QP", init2rtr_qp, QP_COMMAND_SIZE, 0, 0},
	{RTR2RTS_QP, "RTR2RTS_QP", rtr2rts_qp, QP_COMMAND_SIZE, 0, 0},
	{RTS2RTS_QP, "RTS2RTS_QP", rts2rts_qp, QP_COMMAND_SIZE, 0, 0},
	{SQERR2RTS_QP, "SQERR2RTS_QP", sqerr2rts_qp, QP_COMMAND_SIZE, 0, 0},
	{TO_ERR_QP, "2ERR_QP", to_err_qp, 0, 0, 0},
	{TO_RST_QP, "2RST_QP", to_rst_qp, 0, 0, 0},
	{QUERY_QP, "QUERY_QP", query_qp, 0, QP_COMMAND_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers)
