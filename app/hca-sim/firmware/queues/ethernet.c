/* SPDX-License-Identifier: BSD-3-Clause */

/* The capabilities that tell what the device does to Ethernet frames. */

#include "firmware/dispatch.h"

#define CAP_ETH_NET_OFFLOADS FIELD(0x21c, 0x1)
#define CAP_FLEX_PARSER_PROTOCOLS FIELD(0x540, 0x20)

#define ETH_CSUM_CAP FIELD(0x0, 0x1)
#define ETH_VLAN_CAP FIELD(0x1, 0x1)
#define ETH_WQE_VLAN_INSERT FIELD(0x7, 0x1)
#define ETH_MAX_LSO_CAP FIELD(0xb, 0x5)
#define ETH_MULTI_PKT_SEND_WQE FIELD(0x10, 0x2)
#define ETH_WQE_INLINE_MODE FIELD(0x12, 0x2)
#define ETH_ENHANCED_MULTI_PKT_SEND_WQE FIELD(0x1a, 0x1)
#define ETH_TUNNEL_STATELESS_GRE FIELD(0x1e, 0x1)
#define ETH_TUNNEL_STATELESS_VXLAN FIELD(0x1f, 0x1)
#define ETH_SWP FIELD(0x20, 0x1)
#define ETH_SWP_CSUM FIELD(0x21, 0x1)
#define ETH_SWP_LSO FIELD(0x22, 0x1)
#define ETH_CQE_CHECKSUM_FULL FIELD(0x23, 0x1)
#define ETH_TUNNEL_STATELESS_GENEVE_TX FIELD(0x24, 0x1)
#define ETH_TUNNEL_STATELESS_MPLS_OVER_UDP FIELD(0x25, 0x1)
#define ETH_TUNNEL_STATELESS_MPLS_OVER_GRE FIELD(0x26, 0x1)
#define ETH_TUNNEL_STATELESS_VXLAN_GPE FIELD(0x27, 0x1)
#define ETH_TUNNEL_STATELESS_GTP FIELD(0x2b, 0x1) /* from DPDK's mlx5_prm.h */
#define ETH_TUNNEL_STATELESS_IP_OVER_IP_RX FIELD(0x2c, 0x1)
#define ETH_MAX_GENEVE_OPT_LEN FIELD(0x3e, 0x1) /* likewise: 63 words, and not 14 */
#define ETH_TUNNEL_STATELESS_GENEVE_RX FIELD(0x3f, 0x1)

enum {
	INLINE_L2,
	INLINE_BY_VPORT_CONTEXT,
	INLINE_NOT_REQUIRED,
};

static unsigned int
inline_mode(const struct model *model)
{
	if (model->inline_mode >= WIRE_INLINE_IP)
		return INLINE_BY_VPORT_CONTEXT;
	return model->min_inline != 0 ? INLINE_L2 : INLINE_NOT_REQUIRED;
}

static void
describe_tunnels(struct view page)
{
	const uint32_t flex = layers_flex_protocols();

	ifc_set(page, ETH_TUNNEL_STATELESS_GRE, 1);
	ifc_set(page, ETH_TUNNEL_STATELESS_VXLAN, 1);
	ifc_set(page, ETH_TUNNEL_STATELESS_GENEVE_TX, (flex & FLEX_GENEVE) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_GENEVE_RX, (flex & FLEX_GENEVE) != 0);
	ifc_set(page, ETH_MAX_GENEVE_OPT_LEN, (flex & FLEX_GENEVE) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_MPLS_OVER_UDP, (flex & FLEX_MPLS) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_MPLS_OVER_GRE, (flex & FLEX_MPLS) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_VXLAN_GPE, (flex & FLEX_VXLAN_GPE) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_IP_OVER_IP_RX, (flex & FLEX_IP_IN_IP) != 0);
	ifc_set(page, ETH_TUNNEL_STATELESS_GTP, (flex & FLEX_GTP) != 0);
}

static void
describe(const struct function *function, unsigned int type, struct view page)
{
	const struct model *model = function->port->model;
	const bool software_parser = !(function->settings->refuse & WIRE_REFUSE_SWP);

	if (type == CAP_GENERAL) {
		ifc_set(page, CAP_ETH_NET_OFFLOADS, 1);
		ifc_set(page, CAP_FLEX_PARSER_PROTOCOLS, layers_flex_protocols());
	}
	if (type != CAP_ETHERNET_OFFLOADS)
		return;
	ifc_set(page, ETH_CSUM_CAP, 1);
	/* The sum in a CQE covers all that follows the first 14 bytes, with tags and padding. */
	ifc_set(page, ETH_CQE_CHECKSUM_FULL, 1);
	ifc_set(page, ETH_VLAN_CAP, 1);
	ifc_set(page, ETH_WQE_VLAN_INSERT, model->vlan_insertion);
	ifc_set(page, ETH_MAX_LSO_CAP, __builtin_ctz(MODEL_MAX_TSO_PAYLOAD));
	ifc_set(page, ETH_WQE_INLINE_MODE, inline_mode(model));
	/* Linux tells programs of the enhanced kind only together with the older one. */
	ifc_set(page, ETH_MULTI_PKT_SEND_WQE, model->enhanced_mpw);
	ifc_set(page, ETH_ENHANCED_MULTI_PKT_SEND_WQE, model->enhanced_mpw);
	describe_tunnels(page);
	ifc_set(page, ETH_SWP, software_parser);
	ifc_set(page, ETH_SWP_CSUM, software_parser);
	ifc_set(page, ETH_SWP_LSO, software_parser);
}

static const struct fw_handler handlers[] = {{0}};

FW_SUBJECT(.handlers = handlers, .describe = describe)
