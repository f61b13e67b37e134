/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include "connection.h"

struct ibv_context *
connection_open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;
	int error = ENODEV;

	for (size_t i = 0; devices != NULL && devices[i] != NULL; i++) {
		if (strcmp(ibv_get_device_name(devices[i]), name) == 0) {
			context = ibv_open_device(devices[i]);
			error = errno;
			break;
		}
	}
	if (devices != NULL)
		ibv_free_device_list(devices);
	errno = error;
	return context;
}

int
connection_required(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int requester =
		IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	if (type == IBV_QPT_RAW_PACKET)
		return state == IBV_QPS_INIT ? IBV_QP_PORT : 0;
	if (state == IBV_QPS_INIT)
		return IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	if (state == IBV_QPS_RTR && type != IBV_QPT_UD)
		return path | (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV ? responder : 0);
	if (state != IBV_QPS_RTS)
		return 0;
	if (type == IBV_QPT_XRC_RECV)
		return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT;
	return IBV_QP_SQ_PSN | (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND ? requester : 0);
}

int
connection_bring_up(struct ibv_qp *qp, struct ibv_qp_attr attributes, enum ibv_qp_state first,
		    enum ibv_qp_state last)
{
	int error = 0;

	for (enum ibv_qp_state state = first; state <= last && error == 0; state++) {
		attributes.qp_state = state;
		error = ibv_modify_qp(qp, &attributes,
				      IBV_QP_STATE | connection_required(qp->qp_type, state));
	}
	return -error;
}
