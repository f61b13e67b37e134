/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/link.h"
#include "device/report.h"

void
link_release_frame(struct wire_endpoint *endpoint, enum frame_fate fate)
{
	switch (fate) {
	case FRAME_TAKEN:
		wire_consume(endpoint);
		break;
	case FRAME_NO_RULE:
		wire_pass_on(endpoint);
		break;
	case FRAME_NO_QP:
		wire_pass_on_rdma(endpoint);
		break;
	case FRAME_DISCARDED:
		wire_discard(endpoint);
		break;
	}
}

uint64_t
link_mac(unsigned int port)
{
	return wire_port(port)->mac;
}

uint32_t
link_mtu(unsigned int port)
{
	return wire_port(port)->mtu;
}

void
link_count_drop(struct wire_endpoint *endpoint, enum rq_drop reason)
{
	if (reason == RQ_DROP_OUT_OF_BUFFER)
		wire_count_out_of_buffer(endpoint);
	else
		wire_count_too_long_for_wqe(endpoint);
}

int
link_fault_struck(const struct inject_spec *fault)
{
	TRACE("fault %s on ports %#x", inject_kind_name(fault->kind), fault->ports);
	return inject_needs_launcher(fault) ? wire_carry_out_plan() : 0;
}
