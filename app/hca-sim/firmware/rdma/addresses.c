/* SPDX-License-Identifier: BSD-3-Clause */

/* A port's RoCE addresses and its one partition. */

#include "device/rdma/path.h"
#include "firmware/dispatch.h"

enum {
	QUERY_ROCE_ADDRESS = 0x760,
	SET_ROCE_ADDRESS = 0x761,
	QUERY_HCA_VPORT_PKEY = 0x765,
};

#define ROCE_ADDRESS_INDEX FIELD(0x40, 0x10)
#define ROCE_ADDRESS FIELD(0x80, 0x100)
#define ROCE_ADDRESS_COMMAND_SIZE 48

/* roce_addr_layout */
#define SOURCE_L3_ADDRESS FIELD(0x00, 0x80)
#define VLAN_VALID FIELD(0x83, 0x01)
#define VLAN_ID FIELD(0x84, 0x0c)
#define SOURCE_MAC FIELD(0x90, 0x30)
#define ROCE_L3_TYPE FIELD(0xd4, 0x04)
#define ROCE_VERSION FIELD(0xd8, 0x08)

#define OTHER_VPORT FIELD(0x40, 0x01)
#define PKEY_INDEX FIELD(0x70, 0x10)
#define PKEY FIELD(0x90, 0x10)
#define PKEY_OUT_SIZE 20

#define CAP_ROCE_SUPPORTED FIELD(0x21d, 0x01)

/* roce_cap */
#define CAP_SW_R_ROCE_SRC_UDP_PORT FIELD(0x04, 0x01)
#define CAP_L3_TYPE FIELD(0x8c, 0x04)
#define CAP_ROCE_VERSION FIELD(0x98, 0x08)
#define CAP_R_ROCE_DEST_UDP_PORT FIELD(0xb0, 0x10)
#define CAP_R_ROCE_MAX_SRC_UDP_PORT FIELD(0xc0, 0x10)
#define CAP_R_ROCE_MIN_SRC_UDP_PORT FIELD(0xd0, 0x10)
#define CAP_ROCE_ADDRESS_TABLE_SIZE FIELD(0xf0, 0x10)

/* An address has one of these values, and the capabilities have a bit for each. */
#define ROCE_VERSION_2 2
#define L3_TYPE_IPV4 0
#define L3_TYPE_IPV6 1
/* In the capabilities, bit 0 is InfiniBand's network header, which only RoCEv1 has. */
#define L3_TYPES_OFFERED (2 << L3_TYPE_IPV4 | 2 << L3_TYPE_IPV6)

static unsigned int
l3_type_of(const struct wire_gid *gid)
{
	return roce_gid_is_ipv4(gid->raw) ? L3_TYPE_IPV4 : L3_TYPE_IPV6;
}

static int
address_index(struct fw_command *command)
{
	const int index = (int)ifc_get(command->in, ROCE_ADDRESS_INDEX);

	if (index >= WIRE_GIDS)
		return fw_refuse(command, FW_BAD_INDEX, "index %d is beyond the %d RoCE addresses",
				 index, WIRE_GIDS);
	return index;
}

/* An address of zeros empties the entry, whatever else the command says. */
static int
set_roce_address(struct fw_command *command)
{
	static const struct wire_gid none;
	const struct view address = ifc_part(command->in, ROCE_ADDRESS);
	const struct port *port = command->function->port;
	const int index = address_index(command);
	struct path_source source = {
		.gid.tagged = ifc_get(address, VLAN_VALID),
		.gid.vlan_id = (uint16_t)ifc_get(address, VLAN_ID),
		.mac = ifc_get(address, SOURCE_MAC),
	};

	if (index < 0)
		return index;
	ifc_copy(VIEW_OF(source.gid.raw), ifc_part(address, SOURCE_L3_ADDRESS));
	if (memcmp(source.gid.raw, none.raw, sizeof(none.raw)) == 0) {
		path_write_source(port, index, NULL);
		return 0;
	}
	if (ifc_get(address, ROCE_VERSION) != ROCE_VERSION_2)
		return fw_refuse(command, FW_BAD_PARAM, "the model has only RoCEv2");
	if (ifc_get(address, ROCE_L3_TYPE) != l3_type_of(&source.gid))
		return fw_refuse(command, FW_BAD_PARAM,
				 "roce_l3_type is not the IP version of the address");
	path_write_source(port, index, &source);
	return 0;
}

static int
query_roce_address(struct fw_command *command)
{
	const struct view address = ifc_part(command->out, ROCE_ADDRESS);
	const int index = address_index(command);
	struct path_source source;

	if (index < 0)
		return index;
	if (path_read_source(command->function->port, index, &source) < 0)
		return 0;
	ifc_copy(ifc_part(address, SOURCE_L3_ADDRESS), VIEW_OF(source.gid.raw));
	ifc_set(address, VLAN_VALID, source.gid.tagged);
	ifc_set(address, VLAN_ID, source.gid.vlan_id);
	ifc_set(address, SOURCE_MAC, source.mac);
	ifc_set(address, ROCE_L3_TYPE, l3_type_of(&source.gid));
	ifc_set(address, ROCE_VERSION, ROCE_VERSION_2);
	return 0;
}

static int
query_hca_vport_pkey(struct fw_command *command)
{
	if (ifc_get(command->in, OTHER_VPORT))
		return fw_refuse(command, FW_BAD_PARAM, "a function has no other vport");
	if (ifc_get(command->in, PKEY_INDEX) != 0)
		return fw_refuse(command, FW_BAD_INDEX, "an Ethernet port has only P_Key 0");
	ifc_set(command->out, PKEY, ROCE_DEFAULT_PKEY);
	return 0;
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	(void)function;
	if (type == CAP_GENERAL)
		ifc_set(page, CAP_ROCE_SUPPORTED, 1);
	if (type != CAP_ROCE)
		return;
	ifc_set(page, CAP_SW_R_ROCE_SRC_UDP_PORT, 1);
	ifc_set(page, CAP_L3_TYPE, L3_TYPES_OFFERED);
	ifc_set(page, CAP_ROCE_VERSION, 1 << ROCE_VERSION_2);
	ifc_set(page, CAP_R_ROCE_DEST_UDP_PORT, ROCE_UDP_PORT);
	ifc_set(page, CAP_R_ROCE_MAX_SRC_UDP_PORT, UINT16_MAX);
	ifc_set(page, CAP_R_ROCE_MIN_SRC_UDP_PORT, ROCE_MIN_SOURCE_PORT);
	ifc_set(page, CAP_ROCE_ADDRESS_TABLE_SIZE, WIRE_GIDS);
}

static void
reset(struct function *function)
{
	path_forget_sources(function->port);
}

static const struct fw_handler handlers[] = {
	{QUERY_ROCE_ADDRESS, "QUERY_ROCE_ADDRESS", query_roce_address, 0, ROCE_ADDRESS_COMMAND_SIZE,
	 0},
	{SET_ROCE_ADDRESS, "SET_ROCE_ADDRESS", set_roce_address, ROCE_ADDRESS_COMMAND_SIZE, 0,
	 FW_KERNEL_ONLY},
	{QUERY_HCA_VPORT_PKEY, "QUERY_HCA_VPORT_PKEY", query_hca_vport_pkey, 0, PKEY_OUT_SIZE, 0},
	{0},
};

FW_SUBJECT(.handlers = handlers, .describe = describe, .reset = reset)
