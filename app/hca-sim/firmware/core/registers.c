/* SPDX-License-Identifier: BSD-3-Clause */

/* ACCESS_REG: the physical port's settings, and its module. */

#include <errno.h>

#include "device/module.h"
#include "firmware/core/counters.h"
#include "firmware/core/vport.h"
#include "firmware/dispatch.h"

#define ACCESS_REGISTER_ID FIELD(0x50, 0x10)
#define ACCESS_REGISTER_DATA FIELD(0x80, 0)
#define LOCAL_PORT FIELD(0x8, 0x8)

#define PMLP_WIDTH FIELD(0x18, 0x8)
#define PMTU_MAX_MTU FIELD(0x20, 0x10)
#define PMTU_ADMIN_MTU FIELD(0x40, 0x10)
#define PMTU_OPER_MTU FIELD(0x60, 0x10)
#define PTYS_AN_DISABLE_ADMIN FIELD(0x1, 0x1)
#define PTYS_PROTO_MASK FIELD(0x1d, 0x3)
#define PTYS_AN_STATUS FIELD(0x20, 0x4)
#define PTYS_ETH_PROTO_CAPABILITY FIELD(0x60, 0x20)
#define PTYS_ETH_PROTO_ADMIN FIELD(0xc0, 0x20)
#define PTYS_ETH_PROTO_OPER FIELD(0x120, 0x20)
#define PAOS_ADMIN_STATUS FIELD(0x14, 0x4)
#define PAOS_OPER_STATUS FIELD(0x1c, 0x4)
#define PAOS_ASE FIELD(0x20, 0x1)
#define PFCC_PPTX FIELD(0x40, 0x1)
#define PFCC_PFCTX FIELD(0x48, 0x8)
#define PFCC_PPRX FIELD(0x60, 0x1)
#define PFCC_PFCRX FIELD(0x68, 0x8)
#define PDDR_PAGE_SELECT FIELD(0x38, 0x8)
#define PDDR_STATUS_OPCODE FIELD(0x60, 0x20)
#define HOST_ENDIANNESS_HE FIELD(0x0, 0x1)
#define MCIA_MODULE FIELD(0x8, 0x8)
#define MCIA_STATUS FIELD(0x18, 0x8)
#define MCIA_I2C_DEVICE_ADDRESS FIELD(0x20, 0x8)
#define MCIA_PAGE_NUMBER FIELD(0x28, 0x8)
#define MCIA_DEVICE_ADDRESS FIELD(0x30, 0x10)
#define MCIA_SIZE FIELD(0x50, 0x10)
#define MCIA_DWORDS FIELD(0x80, 0)

#define LANES 4
#define PROTO_MASK_ETHERNET 4
#define PROTO_100GBASE_CR4 (1U << 20)
#define AN_COMPLETE 1
#define PDDR_TROUBLESHOOTING 1
#define PDDR_NO_PARTNER 2
#define NODE_DESC_SIZE 64
#define MCIA_I2C_LOW 0x50
#define MCIA_MAX_SIZE 48
#define MCIA_I2C_ERROR 0x9

enum access_mode {
	ACCESS_WRITE,
	ACCESS_READ
};

enum port_status {
	PORT_UP = 1,
	PORT_DOWN
};

static uint8_t node_descriptions[WIRE_MAX_PORTS][NODE_DESC_SIZE];

static int
read_pmlp(struct fw_command *command, struct view in, struct view out)
{
	(void)command;
	(void)in;
	ifc_set(out, PMLP_WIDTH, LANES);
	return 0;
}

static int
read_pmtu(struct fw_command *command, struct view in, struct view out)
{
	const uint32_t mtu = command->function->wire_port->mtu + FW_MTU_OVERHEAD;

	(void)in;
	ifc_set(out, PMTU_MAX_MTU, WIRE_MAX_MTU + FW_MTU_OVERHEAD);
	ifc_set(out, PMTU_ADMIN_MTU, mtu);
	ifc_set(out, PMTU_OPER_MTU, mtu);
	return 0;
}

static int
write_pmtu(struct fw_command *command, struct view in)
{
	const uint32_t mtu = (uint32_t)ifc_get(in, PMTU_ADMIN_MTU);

	if (fw_check_mtu(command, mtu) < 0)
		return -EINVAL;
	command->function->config.mtu = mtu - FW_MTU_OVERHEAD;
	fw_configure_port(command->function);
	return 0;
}

static int
read_ptys(struct fw_command *command, struct view in, struct view out)
{
	const bool up = command->function->wire_port->link_up;

	if (ifc_get(in, PTYS_PROTO_MASK) != PROTO_MASK_ETHERNET)
		return fw_refuse(command, FW_BAD_PARAM, "the port has only Ethernet");
	ifc_set(out, PTYS_PROTO_MASK, PROTO_MASK_ETHERNET);
	ifc_set(out, PTYS_AN_STATUS, up ? AN_COMPLETE : 0);
	ifc_set(out, PTYS_ETH_PROTO_CAPABILITY, PROTO_100GBASE_CR4);
	ifc_set(out, PTYS_ETH_PROTO_ADMIN, PROTO_100GBASE_CR4);
	ifc_set(out, PTYS_ETH_PROTO_OPER, up ? PROTO_100GBASE_CR4 : 0);
	return 0;
}

static int
write_ptys(struct fw_command *command, struct view in)
{
	if (ifc_get(in, PTYS_PROTO_MASK) != PROTO_MASK_ETHERNET ||
	    ifc_get(in, PTYS_ETH_PROTO_ADMIN) != PROTO_100GBASE_CR4 ||
	    ifc_get(in, PTYS_AN_DISABLE_ADMIN))
		return fw_refuse(command, FW_BAD_PARAM, "the port always negotiates 100GBASE-CR4");
	return 0;
}

static int
read_paos(struct fw_command *command, struct view in, struct view out)
{
	const struct function *function = command->function;

	(void)in;
	ifc_set(out, PAOS_ADMIN_STATUS, function->config.up ? PORT_UP : PORT_DOWN);
	ifc_set(out, PAOS_OPER_STATUS, function->wire_port->link_up ? PORT_UP : PORT_DOWN);
	return 0;
}

static int
write_paos(struct fw_command *command, struct view in)
{
	const uint64_t status = ifc_get(in, PAOS_ADMIN_STATUS);

	if (!ifc_get(in, PAOS_ASE) || (status != PORT_UP && status != PORT_DOWN))
		return fw_refuse(command, FW_BAD_PARAM, "PAOS can only set the port up or down");
	command->function->config.up = status == PORT_UP;
	fw_configure_port(command->function);
	return 0;
}

static int
read_pfcc(struct fw_command *command, struct view in, struct view out)
{
	(void)in;
	ifc_set(out, PFCC_PPTX, command->function->wire_port->tx_pause);
	ifc_set(out, PFCC_PPRX, command->function->wire_port->rx_pause);
	return 0;
}

static int
write_pfcc(struct fw_command *command, struct view in)
{
	if (ifc_get(in, PFCC_PFCTX) != 0 || ifc_get(in, PFCC_PFCRX) != 0)
		return fw_refuse(command, FW_BAD_PARAM, "the port has no priority flow control");
	command->function->config.tx_pause = ifc_get(in, PFCC_PPTX);
	command->function->config.rx_pause = ifc_get(in, PFCC_PPRX);
	fw_configure_port(command->function);
	return 0;
}

/* This tells ethtool why the link is down. */
static int
read_pddr(struct fw_command *command, struct view in, struct view out)
{
	const struct function *function = command->function;

	if (ifc_get(in, PDDR_PAGE_SELECT) != PDDR_TROUBLESHOOTING)
		return fw_refuse(command, FW_BAD_PARAM, "PDDR has only its troubleshooting page");
	ifc_set(out, PDDR_PAGE_SELECT, PDDR_TROUBLESHOOTING);
	if (function->config.up && !function->wire_port->link_up)
		ifc_set(out, PDDR_STATUS_OPCODE, PDDR_NO_PARTNER);
	return 0;
}

static int
read_node_desc(struct fw_command *command, struct view in, struct view out)
{
	(void)in;
	ifc_copy(out, VIEW_OF(node_descriptions[command->function->port->index]));
	return 0;
}

static int
write_node_desc(struct fw_command *command, struct view in)
{
	ifc_copy(VIEW_OF(node_descriptions[command->function->port->index]), in);
	return 0;
}

static int
write_host_endianness(struct fw_command *command, struct view in)
{
	if (ifc_get(in, HOST_ENDIANNESS_HE))
		return fw_refuse(command, FW_BAD_PARAM,
				 "the model serves only little-endian hosts");
	return 0;
}

/* What the module lacks is an error on its I2C bus, and the command itself succeeds. */
static int
read_mcia(struct fw_command *command, struct view in, struct view out)
{
	const size_t start = ifc_get(in, MCIA_DEVICE_ADDRESS), size = ifc_get(in, MCIA_SIZE);
	uint8_t eeprom[MODULE_EEPROM_SIZE];

	if (ifc_get(in, MCIA_MODULE) != 0 || size > MCIA_MAX_SIZE)
		return fw_refuse(command, FW_BAD_PARAM, "MCIA reads up to %d bytes of module 0",
				 MCIA_MAX_SIZE);
	if (ifc_get(in, MCIA_I2C_DEVICE_ADDRESS) != MCIA_I2C_LOW ||
	    ifc_get(in, MCIA_PAGE_NUMBER) != 0 || start + size > sizeof(eeprom)) {
		ifc_set(out, MCIA_STATUS, MCIA_I2C_ERROR);
		return 0;
	}
	module_eeprom(command->function->port->index, eeprom);
	ifc_copy(ifc_part(out, MCIA_DWORDS), (struct view){eeprom + start, size});
	return 0;
}

static const struct access_register {
	const char *name;
	uint16_t id;
	uint16_t size;
	bool of_port; /* it has the field local_port */
	int (*read)(struct fw_command *command, struct view in, struct view out);
	int (*write)(struct fw_command *command, struct view in);
} registers[] = {
	{"PMLP", 0x5002, 64, true, read_pmlp, NULL},
	{"PMTU", 0x5003, 16, true, read_pmtu, write_pmtu},
	{"PTYS", 0x5004, 64, true, read_ptys, write_ptys},
	{"PAOS", 0x5006, 16, true, read_paos, write_paos},
	{"PFCC", 0x5007, 32, true, read_pfcc, write_pfcc},
	{"PPCNT", 0x5008, 256, true, fw_read_port_counters, NULL},
	{"PDDR", 0x5031, 256, true, read_pddr, NULL},
	{"NODE_DESC", 0x6001, NODE_DESC_SIZE, false, read_node_desc, write_node_desc},
	{"HOST_ENDIANNESS", 0x7004, 16, false, NULL, write_host_endianness},
	{"MCIA", 0x9014, 64, false, read_mcia, NULL},
};

static const struct access_register *
find_register(uint64_t id)
{
	for (size_t i = 0; i < sizeof(registers) / sizeof(registers[0]); i++)
		if (registers[i].id == id)
			return &registers[i];
	return NULL;
}

static int
access_reg(struct fw_command *command)
{
	const unsigned int id = (unsigned int)ifc_get(command->in, ACCESS_REGISTER_ID);
	const struct view in = ifc_part(command->in, ACCESS_REGISTER_DATA);
	const struct view out = ifc_part(command->out, ACCESS_REGISTER_DATA);
	const struct access_register *reg = find_register(id);

	if (reg == NULL)
		return fw_refuse(command, FW_BAD_PARAM, "the model has no register %#x", id);
	if (in.size < reg->size || out.size < reg->size)
		return fw_refuse(command, in.size < reg->size ? FW_BAD_INP_LEN : FW_BAD_OUTP_LEN,
				 "%s has %u bytes", reg->name, reg->size);
	/* Port 0 stands for the function's own. */
	if (reg->of_port && ifc_get(in, LOCAL_PORT) > 1)
		return fw_refuse(command, FW_BAD_PARAM, "the function has only port 1");
	if (command->op_mod == ACCESS_READ && reg->read != NULL) {
		if (reg->of_port)
			ifc_set(out, LOCAL_PORT, ifc_get(in, LOCAL_PORT));
		return reg->read(command, in, out);
	}
	if (command->op_mod != ACCESS_WRITE || reg->write == NULL)
		return fw_refuse(command, FW_BAD_PARAM, "%s allows no such access", reg->name);
	ifc_copy(out, in);
	return reg->write(command, in);
}

static void
forget_description(struct function *function)
{
	ifc_copy(VIEW_OF(node_descriptions[function->port->index]), (struct view){0});
}

static const struct fw_handler handlers[] = {
	{0x805, "ACCESS_REG", access_reg, .flags = FW_KERNEL_ONLY | FW_BEFORE_INIT},
	{0},
};

FW_SUBJECT(.handlers = handlers, .reset = forget_description)
