/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <inttypes.h>

#include "firmware/dispatch.h"
#include "firmware/queues/options.h"
#include "firmware/queues/rq.h"
#include "firmware/queues/rqt.h"

#define TIR_COMMAND_SIZE 272
#define IN_BITMASK FIELD(0x80, 0x40)
#define TIR_CONTEXT FIELD(0x100, 0x780)
#define TIRC_DISP_TYPE FIELD(0x20, 0x4)
#define TIRC_LRO_TIMEOUT_PERIOD_USECS FIELD(0x84, 0x10)
#define TIRC_PACKET_MERGE_MASK FIELD(0x94, 0x4)
#define TIRC_LRO_MAX_IP_PAYLOAD_SIZE FIELD(0x98, 0x8)
#define TIRC_INLINE_RQN FIELD(0xe8, 0x18)
#define TIRC_RX_HASH_SYMMETRIC FIELD(0x100, 0x1)
#define TIRC_TUNNELED_OFFLOAD_EN FIELD(0x102, 0x1)
#define TIRC_INDIRECT_TABLE FIELD(0x108, 0x18)
#define TIRC_RX_HASH_FN FIELD(0x120, 0x4)
#define TIRC_TRANSPORT_DOMAIN FIELD(0x128, 0x18)
#define TIRC_RX_HASH_TOEPLITZ_KEY FIELD(0x140, 0x140)
#define TIRC_SELECTOR_OUTER FIELD(0x280, 0x20)
#define TIRC_SELECTOR_INNER FIELD(0x2a0, 0x20)
#define SELECTOR_L3_IS_IPV6 FIELD(0x0, 0x1)
#define SELECTOR_L4_IS_UDP FIELD(0x1, 0x1)
#define SELECTOR_SELECTED_FIELDS FIELD(0x2, 0x1e)

#define MODIFY_PACKET_MERGE UINT64_C(0x1)
#define MODIFY_INDIRECT_TABLE UINT64_C(0x2)
#define MODIFY_HASH UINT64_C(0x4)
#define MODIFY_SELF_LB_EN UINT64_C(0x10)

#define CAP_LOG_MAX_TIR FIELD(0x373, 0x5)
#define ETH_SELF_LB_EN_MODIFIABLE FIELD(0x8, 0x1)
#define ETH_LRO_CAP FIELD(0x2, 0x1)
#define ETH_LRO_PSH_FLAG FIELD(0x3, 0x1)
#define ETH_LRO_MIN_MSS_SIZE FIELD(0x50, 0x10)
#define ETH_LRO_TIMER_SUPPORTED_PERIODS(index) FIELD(0x180 + 0x20 * (index), 0x20)
#define LOG_MAX_TIR 16

#define MERGE_IPV4 0x1
#define MERGE_IPV6 0x2
#define LRO_SIZE_UNIT 256
#define LRO_PERIODS 4

/* In microseconds. A session of the model ends when no frame waits, whatever its period. */
static const uint16_t lro_periods[LRO_PERIODS] = {8, 16, 32, 1024};

enum {
	DISP_DIRECT,
	DISP_INDIRECT,
};

enum {
	HASH_NONE,
	HASH_INVERTED_XOR8,
	HASH_TOEPLITZ,
};

/* Each pair has the source in its lower bit, like enum rss_field. */
enum {
	SELECTED_ADDRESSES = 0x03,
	SELECTED_PORTS = 0x0c,
	SELECTED_PORTS_SHIFT = 2,
	SELECTED_IPSEC_SPI = 0x10,
};

static const struct fw_option unsupported[] = {
	{"tls_en", {0x24, 0x1}},
	{0},
};

static uint64_t
selected_fields(struct view selector)
{
	const uint32_t selected = ifc_get(selector, SELECTOR_SELECTED_FIELDS);
	const uint64_t addresses = selected & SELECTED_ADDRESSES;
	const uint64_t ports = (selected & SELECTED_PORTS) >> SELECTED_PORTS_SHIFT;

	return addresses * (ifc_get(selector, SELECTOR_L3_IS_IPV6) ? RSS_SRC_IPV6 : RSS_SRC_IPV4) |
	       ports * (ifc_get(selector, SELECTOR_L4_IS_UDP) ? RSS_SRC_PORT_UDP
							      : RSS_SRC_PORT_TCP) |
	       (selected & SELECTED_IPSEC_SPI ? RSS_IPSEC_SPI : 0);
}

static bool
hashes_inner(struct view context)
{
	return ifc_get(ifc_part(context, TIRC_SELECTOR_INNER), SELECTOR_SELECTED_FIELDS) != 0;
}

static struct view
selector_of(struct view context)
{
	return ifc_part(context, hashes_inner(context) ? TIRC_SELECTOR_INNER : TIRC_SELECTOR_OUTER);
}

static int
check_hash(struct fw_command *command, struct view context, bool tunnel_offloads)
{
	const uint32_t selected = ifc_get(selector_of(context), SELECTOR_SELECTED_FIELDS);

	if (ifc_get(context, TIRC_RX_HASH_FN) > HASH_TOEPLITZ ||
	    (selected & ~(SELECTED_ADDRESSES | SELECTED_PORTS | SELECTED_IPSEC_SPI)))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model does not offer this hash function, or fields %#x",
				 selected);
	if (hashes_inner(context) &&
	    ifc_get(ifc_part(context, TIRC_SELECTOR_OUTER), SELECTOR_SELECTED_FIELDS) != 0)
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model hashes outer or inner headers, and not both");
	if (hashes_inner(context) && !tunnel_offloads)
		return fw_refuse(command, FW_BAD_PARAM, "an inner hash needs tunneled_offload_en");
	return 0;
}

static void
set_hash(struct fw_tir *tir, struct view context)
{
	const unsigned int function = ifc_get(context, TIRC_RX_HASH_FN);

	rss_configure(&tir->rss,
		      function == HASH_INVERTED_XOR8		 ? RSS_INVERTED_XOR8
		      : ifc_get(context, TIRC_RX_HASH_SYMMETRIC) ? RSS_SYMMETRIC_TOEPLITZ
								 : RSS_TOEPLITZ,
		      ifc_part(context, TIRC_RX_HASH_TOEPLITZ_KEY).bytes,
		      selected_fields(selector_of(context)));
	tir->tir.rss = function != HASH_NONE ? &tir->rss : NULL;
	tir->tir.hash_inner = hashes_inner(context);
}

static int
check_lro(struct fw_command *command, struct view context)
{
	const struct model *model = command->function->port->model;
	const unsigned int mask = ifc_get(context, TIRC_PACKET_MERGE_MASK);
	const unsigned int period = ifc_get(context, TIRC_LRO_TIMEOUT_PERIOD_USECS);

	if (mask == 0)
		return 0;
	if (!model->lro || (mask & ~(MERGE_IPV4 | MERGE_IPV6)))
		return fw_refuse(command, FW_BAD_PARAM, "%s does not offer LRO with mask %#x",
				 model->name, mask);
	if (ifc_get(context, TIRC_LRO_MAX_IP_PAYLOAD_SIZE) == 0)
		return fw_refuse(command, FW_BAD_PARAM, "LRO needs an lro_max_ip_payload_size");
	for (unsigned int i = 0; i < LRO_PERIODS; i++)
		if (period == lro_periods[i])
			return 0;
	return fw_refuse(command, FW_BAD_PARAM,
			 "%u microseconds is not among lro_timer_supported_periods", period);
}

static void
set_lro(struct fw_tir *tir, struct view context)
{
	const unsigned int mask = ifc_get(context, TIRC_PACKET_MERGE_MASK);

	tir->tir.lro = (struct lro){
		.ipv4 = mask & MERGE_IPV4,
		.ipv6 = mask & MERGE_IPV6,
		.max_ip_payload = ifc_get(context, TIRC_LRO_MAX_IP_PAYLOAD_SIZE) * LRO_SIZE_UNIT,
	};
}

static void
drop_table(struct fw_object *object)
{
	struct fw_tir *tir = (struct fw_tir *)object;

	if (tir->rqt == NULL)
		return;
	LIST_REMOVE(tir, link);
	tir->rqt->object.users--;
	tir->rqt = NULL;
}

static void
use_table(struct fw_tir *tir, struct fw_rqt *rqt)
{
	drop_table(&tir->object);
	LIST_INSERT_HEAD(&rqt->tirs, tir, link);
	rqt->object.users++;
	tir->rqt = rqt;
	tir->tir.rqt = rqt->entries;
	tir->tir.rqt_mask = rqt->size - 1;
}

static int
create_tir(struct fw_command *command)
{
	const struct view context = ifc_part(command->in, TIR_CONTEXT);
	const unsigned int type = ifc_get(context, TIRC_DISP_TYPE);
	const bool tunnel_offloads = ifc_get(context, TIRC_TUNNELED_OFFLOAD_EN);
	struct fw_object *domain = NULL, *target;
	struct fw_tir *tir;

	if (type > DISP_INDIRECT)
		return fw_refuse(command, FW_BAD_PARAM, "there is no disp_type %u", type);
	if (fw_refuse_options(command, context, unsupported) < 0 ||
	    check_lro(command, context) < 0 || check_hash(command, context, tunnel_offloads) < 0)
		return -EINVAL;
	/* net_mlx5 makes its drop queue's TIR before it has a domain, so cards take 0 for none. */
	if (ifc_get(context, TIRC_TRANSPORT_DOMAIN) != 0) {
		domain = fw_object_find(command, FW_TRANSPORT_DOMAIN,
					ifc_get(context, TIRC_TRANSPORT_DOMAIN));
		if (domain == NULL)
			return -EINVAL;
	}
	target = type == DISP_DIRECT
			 ? fw_object_find(command, FW_RQ, ifc_get(context, TIRC_INLINE_RQN))
			 : fw_object_find(command, FW_RQT, ifc_get(context, TIRC_INDIRECT_TABLE));
	tir = target != NULL ? fw_object_create(command, FW_TIR, sizeof(*tir), FW_ANY_NUMBER)
			     : NULL;
	if (tir == NULL)
		return -EINVAL;
	fw_object_use(&tir->object, domain);
	tir->object.unlink = drop_table;
	tir->tir.tunnel_offloads = tunnel_offloads;
	set_hash(tir, context);
	set_lro(tir, context);
	if (type == DISP_INDIRECT) {
		use_table(tir, (struct fw_rqt *)target);
		return 0;
	}
	fw_object_use(&tir->object, target);
	tir->inline_rq = &((struct fw_rq *)target)->rq;
	tir->tir.rqt = &tir->inline_rq;
	return 0;
}

/* The model loops no Ethernet frame back to its own port, so self_lb_block has nothing to block. */
static int
modify_tir(struct fw_command *command)
{
	struct fw_tir *tir =
		fw_object_own(command, FW_TIR, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
	const struct view context = ifc_part(command->in, TIR_CONTEXT);
	const uint64_t mask = ifc_get(command->in, IN_BITMASK);

	if (tir == NULL)
		return -EINVAL;
	if (mask & ~(MODIFY_PACKET_MERGE | MODIFY_INDIRECT_TABLE | MODIFY_HASH | MODIFY_SELF_LB_EN))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model does not offer bitmask %#" PRIx64, mask);
	if (((mask & MODIFY_PACKET_MERGE) && check_lro(command, context) < 0) ||
	    ((mask & MODIFY_HASH) && check_hash(command, context, tir->tir.tunnel_offloads) < 0))
		return -EINVAL;
	if (mask & MODIFY_INDIRECT_TABLE) {
		struct fw_rqt *rqt;

		if (tir->rqt == NULL)
			return fw_refuse(command, FW_BAD_PARAM, "a direct TIR has no table");
		rqt = fw_object_find(command, FW_RQT, ifc_get(context, TIRC_INDIRECT_TABLE));
		if (rqt == NULL)
			return -EINVAL;
		use_table(tir, rqt);
	}
	if (mask & MODIFY_HASH)
		set_hash(tir, context);
	if (mask & MODIFY_PACKET_MERGE)
		set_lro(tir, context);
	return 0;
}

static int
destroy_tir(struct fw_command *command)
{
	return fw_object_destroy(command, FW_TIR, ifc_get(command->in, COMMAND_OBJECT_NUMBER));
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_LOG_MAX_TIR, LOG_MAX_TIR);
	if (type != CAP_ETHERNET_OFFLOADS)
		return;
	ifc_set(page, ETH_SELF_LB_EN_MODIFIABLE, 1);
	if (!function->port->model->lro)
		return;
	ifc_set(page, ETH_LRO_CAP, 1);
	ifc_set(page, ETH_LRO_PSH_FLAG, 1);
	ifc_set(page, ETH_LRO_MIN_MSS_SIZE, MODEL_MIN_LRO_MSS);
	for (unsigned int i = 0; i < LRO_PERIODS; i++)
		ifc_set(page, ETH_LRO_TIMER_SUPPORTED_PERIODS(i), lro_periods[i]);
}

static const struct fw_handler handlers[] = {
	{0x900, "CREATE_TIR", create_tir, TIR_COMMAND_SIZE, 0, 0},
	{0x901, "MODIFY_TIR", modify_tir, TIR_COMMAND_SIZE, 0, 0},
	{0x902, "DESTROY_TIR", destroy_tir, 0, 0, FW_DESTROYS},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe)
