/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <net/ethernet.h>

#include "firmware/core/vport.h"
#include "firmware/dispatch.h"

#define IN_OTHER_VPORT FIELD(0x40, 0x1)
#define IN_VPORT_NUMBER FIELD(0x50, 0x10)
#define QUERY_ALLOWED_LIST_TYPE FIELD(0x65, 0x3)
#define QUERY_CONTEXT FIELD(0x80, 0)
#define QUERY_OUT_SIZE 272
#define MODIFY_FIELD_SELECT FIELD(0x60, 0x20)
#define MODIFY_CONTEXT FIELD(0x800, 0)
#define MODIFY_IN_SIZE 512
#define STATE_ADMIN_STATE FIELD(0x78, 0x4)
#define STATE_STATE FIELD(0x7c, 0x4)
#define ADMIN_STATE_FOLLOW 2

#define VPORT_MIN_WQE_INLINE_MODE FIELD(0x5, 0x3)
#define VPORT_ROCE_EN FIELD(0x1f, 0x1)
#define VPORT_MTU FIELD(0x130, 0x10)
#define VPORT_SYSTEM_IMAGE_GUID FIELD(0x140, 0x40)
#define VPORT_PORT_GUID FIELD(0x180, 0x40)
#define VPORT_NODE_GUID FIELD(0x1c0, 0x40)
#define VPORT_PROMISC_UC FIELD(0x780, 0x1)
#define VPORT_PROMISC_MC FIELD(0x781, 0x1)
#define VPORT_PROMISC_ALL FIELD(0x782, 0x1)
#define VPORT_ALLOWED_LIST_TYPE FIELD(0x785, 0x3)
#define VPORT_ALLOWED_LIST_SIZE FIELD(0x794, 0xc)
#define VPORT_PERMANENT_ADDRESS FIELD(0x7b0, 0x30)
#define VPORT_LIST FIELD(0x800, 0)
#define LIST_ITEM FIELD(0x10, 0x30)
#define LIST_ITEM_SIZE 8

#define HCA_CAP_VPORT_GROUP_MANAGER FIELD(0x1a0, 0x1)
#define HCA_CAP_LOG_MAX_VLAN_LIST FIELD(0x3eb, 0x5)
#define HCA_CAP_LOG_MAX_CURRENT_MC_LIST FIELD(0x3f3, 0x5)
#define HCA_CAP_LOG_MAX_CURRENT_UC_LIST FIELD(0x3fb, 0x5)

#define LOG_LIST_SIZE 9
#define LIST_SIZE (1U << LOG_LIST_SIZE)
#define MIN_MTU 68

static_assert(2 * LIST_SIZE <= WIRE_VPORT_ADDRESSES, "the wire must hold both lists of addresses");

enum field_select {
	SELECT_ROCE_EN = 1 << 1,
	SELECT_ADDRESSES_LIST = 1 << 2,
	SELECT_PROMISC = 1 << 4,
	SELECT_MTU = 1 << 6,
	SELECT_KNOWN = SELECT_ROCE_EN | SELECT_ADDRESSES_LIST | SELECT_PROMISC | SELECT_MTU,
};

enum list_type {
	LIST_UNICAST,
	LIST_MULTICAST,
	LIST_VLAN,
	LIST_TYPES
};

static struct vport {
	uint16_t mtu; /* or 0 for the port's */
	bool promisc_uc, promisc_mc, promisc_all;
	struct list {
		uint32_t count;
		uint64_t items[LIST_SIZE];
	} lists[LIST_TYPES];
} vports[WIRE_MAX_PORTS];

int
fw_check_own_vport(struct fw_command *command)
{
	if (ifc_get(command->in, IN_OTHER_VPORT) && ifc_get(command->in, IN_VPORT_NUMBER) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the function manages no other vport");
	return 0;
}

int
fw_check_mtu(struct fw_command *command, uint64_t mtu)
{
	if (mtu < MIN_MTU + FW_MTU_OVERHEAD || mtu > WIRE_MAX_MTU + FW_MTU_OVERHEAD)
		return fw_refuse(command, FW_BAD_PARAM, "an MTU is from %d to %d, not %u",
				 MIN_MTU + FW_MTU_OVERHEAD, WIRE_MAX_MTU + FW_MTU_OVERHEAD,
				 (unsigned int)mtu);
	return 0;
}

void
fw_configure_port(struct function *function)
{
	if (function->host->configure_port != NULL)
		function->host->configure_port(function);
}

/* The GUID is the modified EUI-64 of the address that the port started with. */
static uint64_t
permanent_mac(const struct function *function)
{
	const uint64_t guid = function->wire_port->guid;

	return ((guid >> 40) ^ 0x020000) << 24 | (guid & 0xffffff);
}

/* The numbers of enum mlx5_inline_modes in Linux's mlx5/device.h. */
static unsigned int
inline_mode(const struct model *model)
{
	static const uint8_t modes[] = {
		[WIRE_INLINE_L2] = 1, [WIRE_INLINE_IP] = 2, [WIRE_INLINE_TCP_UDP] = 3};

	if (model->inline_mode == WIRE_INLINE_DEFAULT)
		return model->min_inline != 0 ? modes[WIRE_INLINE_L2] : 0;
	return modes[model->inline_mode];
}

static int
query_nic_vport_context(struct fw_command *command)
{
	const struct function *function = command->function;
	const struct vport *vport = &vports[function->port->index];
	const uint64_t type = ifc_get(command->in, QUERY_ALLOWED_LIST_TYPE);
	const struct view context = ifc_part(command->out, QUERY_CONTEXT);

	if (fw_check_own_vport(command) < 0)
		return -EINVAL;
	if (type >= LIST_TYPES)
		return fw_refuse(command, FW_BAD_PARAM, "there is no such type of list");
	ifc_set(context, VPORT_MIN_WQE_INLINE_MODE, inline_mode(function->port->model));
	ifc_set(context, VPORT_ROCE_EN, function->roce_enabled);
	ifc_set(context, VPORT_MTU,
		vport->mtu != 0 ? vport->mtu : function->wire_port->mtu + FW_MTU_OVERHEAD);
	ifc_set(context, VPORT_SYSTEM_IMAGE_GUID, function->wire_port->guid);
	ifc_set(context, VPORT_PORT_GUID, function->wire_port->guid);
	ifc_set(context, VPORT_NODE_GUID, function->wire_port->guid);
	ifc_set(context, VPORT_PROMISC_UC, vport->promisc_uc);
	ifc_set(context, VPORT_PROMISC_MC, vport->promisc_mc);
	ifc_set(context, VPORT_PROMISC_ALL, vport->promisc_all);
	ifc_set(context, VPORT_PERMANENT_ADDRESS, permanent_mac(function));
	ifc_set(context, VPORT_ALLOWED_LIST_TYPE, type);
	ifc_set(context, VPORT_ALLOWED_LIST_SIZE, vport->lists[type].count);
	for (uint32_t i = 0; i < vport->lists[type].count; i++)
		ifc_set(ifc_item(ifc_part(context, VPORT_LIST), i, LIST_ITEM_SIZE), LIST_ITEM,
			vport->lists[type].items[i]);
	return 0;
}

static int
replace_list(struct fw_command *command, struct vport *vport, struct view context)
{
	const uint64_t type = ifc_get(context, VPORT_ALLOWED_LIST_TYPE);
	const uint32_t count = (uint32_t)ifc_get(context, VPORT_ALLOWED_LIST_SIZE);
	const struct view items = ifc_part(context, VPORT_LIST);

	if (type >= LIST_TYPES)
		return fw_refuse(command, FW_BAD_PARAM, "there is no such type of list");
	if (count > LIST_SIZE)
		return fw_refuse(command, FW_LIM, "a list has at most %u entries", LIST_SIZE);
	if (count > items.size / LIST_ITEM_SIZE)
		return fw_refuse(command, FW_BAD_INP_LEN, "its input lacks a part of its list");
	vport->lists[type].count = count;
	for (uint32_t i = 0; i < count; i++)
		vport->lists[type].items[i] =
			ifc_get(ifc_item(items, i, LIST_ITEM_SIZE), LIST_ITEM);
	return 0;
}

/* Linux puts its own address first in the unicast list. The embedded switch ignores VLANs. */
static void
pass_addresses_on(struct function *function, const struct vport *vport)
{
	const struct list *unicast = &vport->lists[LIST_UNICAST];
	struct wire_port_config *config = &function->config;

	config->mac = unicast->count != 0 ? unicast->items[0] : permanent_mac(function);
	config->promiscuous = vport->promisc_all || vport->promisc_uc;
	config->all_multicast = vport->promisc_mc;
	config->address_count = 0;
	for (int type = LIST_UNICAST; type <= LIST_MULTICAST; type++)
		for (uint32_t i = 0; i < vport->lists[type].count; i++)
			config->addresses[config->address_count++] = vport->lists[type].items[i];
	fw_configure_port(function);
}

static int
modify_nic_vport_context(struct fw_command *command)
{
	struct function *function = command->function;
	struct vport *vport = &vports[function->port->index];
	const uint32_t select = (uint32_t)ifc_get(command->in, MODIFY_FIELD_SELECT);
	const struct view context = ifc_part(command->in, MODIFY_CONTEXT);

	if (select & ~(uint32_t)SELECT_KNOWN)
		return fw_refuse(command, FW_BAD_PARAM, "the model cannot change the fields %#x",
				 select & ~(uint32_t)SELECT_KNOWN);
	if (fw_check_own_vport(command) < 0 ||
	    ((select & SELECT_MTU) && fw_check_mtu(command, ifc_get(context, VPORT_MTU)) < 0) ||
	    ((select & SELECT_ADDRESSES_LIST) && replace_list(command, vport, context) < 0))
		return -EINVAL;
	if (select & SELECT_ROCE_EN)
		function->roce_enabled = ifc_get(context, VPORT_ROCE_EN);
	if (select & SELECT_MTU)
		vport->mtu = (uint16_t)ifc_get(context, VPORT_MTU);
	if (select & SELECT_PROMISC) {
		vport->promisc_uc = ifc_get(context, VPORT_PROMISC_UC);
		vport->promisc_mc = ifc_get(context, VPORT_PROMISC_MC);
		vport->promisc_all = ifc_get(context, VPORT_PROMISC_ALL);
	}
	if (select & (SELECT_ADDRESSES_LIST | SELECT_PROMISC))
		pass_addresses_on(function, vport);
	return 0;
}

static int
query_vport_state(struct fw_command *command)
{
	if (fw_check_own_vport(command) < 0)
		return -EINVAL;
	if (command->op_mod != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the function has only a NIC vport");
	ifc_set(command->out, STATE_ADMIN_STATE, ADMIN_STATE_FOLLOW);
	ifc_set(command->out, STATE_STATE, command->function->wire_port->link_up);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	if (type != CAP_GENERAL)
		return;
	ifc_set(page, HCA_CAP_VPORT_GROUP_MANAGER, !function->settings->vf);
	ifc_set(page, HCA_CAP_LOG_MAX_VLAN_LIST, LOG_LIST_SIZE);
	ifc_set(page, HCA_CAP_LOG_MAX_CURRENT_MC_LIST, LOG_LIST_SIZE);
	ifc_set(page, HCA_CAP_LOG_MAX_CURRENT_UC_LIST, LOG_LIST_SIZE);
}

/* The link is down until a driver asks for it. */
static void
reset(struct function *function)
{
	struct vport *vport = &vports[function->port->index];

	*vport = (struct vport){0};
	function->roce_enabled = false;
	function->config =
		(struct wire_port_config){.mtu = ETHERMTU, .rx_pause = true, .tx_pause = true};
	pass_addresses_on(function, vport);
}

static const struct fw_handler handlers[] = {
	{0x750, "QUERY_VPORT_STATE", query_vport_state, .flags = 0},
	{0x754, "QUERY_NIC_VPORT_CONTEXT", query_nic_vport_context, .min_out = QUERY_OUT_SIZE},
	{0x755, "MODIFY_NIC_VPORT_CONTEXT", modify_nic_vport_context, .min_in = MODIFY_IN_SIZE,
	 .flags = FW_KERNEL_ONLY},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe, .reset = reset)
