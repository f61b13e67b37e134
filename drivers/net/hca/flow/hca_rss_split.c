/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "flow/hca_rss_split.h"
#include "flow/hca_rules.h"
#include "verbs/flow/hca_match.h"
#include "verbs/hca_rqt.h"

/* Asking for only the source and only the destination is asking for both. */
static uint64_t
pick_ends(bool source_only, bool destination_only, uint64_t source, uint64_t destination)
{
	if (source_only == destination_only)
		return source | destination;
	return source_only ? source : destination;
}

/* The HCA_HASH_* fields that these types hash in such packets. */
static uint64_t
hash_fields(uint64_t types, uint8_t ip_version, uint8_t l4)
{
	const bool v4 = ip_version == 4, is_tcp = l4 == IPPROTO_TCP;
	const uint64_t tcp = v4 ? RTE_ETH_RSS_NONFRAG_IPV4_TCP
				: RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX;
	const uint64_t udp = v4 ? RTE_ETH_RSS_NONFRAG_IPV4_UDP
				: RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX;
	const uint64_t addresses =
		pick_ends(types & RTE_ETH_RSS_L3_SRC_ONLY, types & RTE_ETH_RSS_L3_DST_ONLY,
			  v4 ? HCA_HASH_SRC_IPV4 : HCA_HASH_SRC_IPV6,
			  v4 ? HCA_HASH_DST_IPV4 : HCA_HASH_DST_IPV6);
	const uint64_t ports =
		pick_ends(types & RTE_ETH_RSS_L4_SRC_ONLY, types & RTE_ETH_RSS_L4_DST_ONLY,
			  is_tcp ? HCA_HASH_SRC_TCP : HCA_HASH_SRC_UDP,
			  is_tcp ? HCA_HASH_DST_TCP : HCA_HASH_DST_UDP);

	if (ip_version == 0)
		return 0;
	if (l4 != 0 && (types & (is_tcp ? tcp : udp)) != 0)
		return addresses | ports;
	return (types & (v4 ? HCA_RSS_IPV4 : HCA_RSS_IPV6)) != 0 ? addresses : 0;
}

static uint8_t
ip_version_of(const struct hca_match *match, bool inner)
{
	return (uint8_t)hca_match_value(match, HCA_FIELD(IP_VERSION, inner));
}

/* IPPROTO_TCP or IPPROTO_UDP if every packet that matches has it, and otherwise 0. */
static uint8_t
l4_of(const struct hca_match *match, bool inner)
{
	const enum hca_field protocol = HCA_FIELD(IP_PROTOCOL, inner);

	if (hca_match_is(match, protocol, IPPROTO_TCP))
		return IPPROTO_TCP;
	return hca_match_is(match, protocol, IPPROTO_UDP) ? IPPROTO_UDP : 0;
}

static bool
has_protocol(const struct hca_match *match, bool inner)
{
	return hca_match_mask(match, HCA_FIELD(IP_PROTOCOL, inner)) == UINT8_MAX;
}

/* Returns false if no packet of that kind matches, or if no other does. */
static bool
narrow(struct hca_match *match, bool inner, uint8_t ip_version, uint8_t l4)
{
	const uint16_t type = ip_version == 4 ? RTE_ETHER_TYPE_IPV4 : RTE_ETHER_TYPE_IPV6;
	const uint8_t version = ip_version_of(match, inner);

	if (has_protocol(match, inner) ||
	    !hca_match_admits(match, HCA_FIELD(ETHERTYPE, inner), type) ||
	    (l4 != 0 && !hca_match_admits(match, HCA_FIELD(IP_PROTOCOL, inner), l4)) ||
	    (version != 0 && (version != ip_version || l4 == 0)))
		return false;
	hca_match_set(match, HCA_FIELD(ETHERTYPE, inner), 0, 0);
	hca_match_set(match, HCA_FIELD(IP_VERSION, inner), ip_version, UINT32_MAX);
	if (l4 != 0)
		hca_match_set(match, HCA_FIELD(IP_PROTOCOL, inner), l4, UINT32_MAX);
	return true;
}

static void
place(struct hca_rule *part, uint64_t types, bool inner)
{
	const uint8_t version = ip_version_of(&part->match, inner);

	part->action.hash_fields = hash_fields(types, version, l4_of(&part->match, inner));
	if (inner && part->action.hash_fields != 0)
		part->action.hash_fields |= HCA_HASH_INNER;
	if (version == 0)
		part->level += HCA_DEPTH_L2;
	else
		part->level += has_protocol(&part->match, inner) ? HCA_DEPTH_L4 : HCA_DEPTH_L3;
}

unsigned int
hca_rss_split(const struct hca_rule *rule, uint64_t types, bool inner,
	      struct hca_rule parts[HCA_RSS_KINDS])
{
	static const struct {
		uint8_t ip_version, l4;
	} kinds[HCA_RSS_KINDS - 1] = {
		{4, IPPROTO_TCP}, {4, IPPROTO_UDP}, {6, IPPROTO_TCP},
		{6, IPPROTO_UDP}, {4, 0},	    {6, 0},
	};
	unsigned int count = 0;

	for (size_t i = 0; i < RTE_DIM(kinds); i++) {
		uint8_t ip = kinds[i].ip_version, l4 = kinds[i].l4;

		memcpy(&parts[count], rule, sizeof(*rule));
		if (hash_fields(types, ip, l4) != hash_fields(types, l4 != 0 ? ip : 0, 0) &&
		    narrow(&parts[count].match, inner, ip, l4))
			place(&parts[count++], types, inner);
	}
	memcpy(&parts[count], rule, sizeof(*rule));
	place(&parts[count], types, inner);
	return count + 1;
}

uint64_t
hca_rss_refine(uint64_t types)
{
	const uint64_t both = RTE_ETH_RSS_LEVEL_MASK;

	return (types & both) == both ? types & ~both : types;
}

uint64_t
hca_rss_or_default(uint64_t types)
{
	return (types & HCA_RSS_TYPES) != 0 ? types : types | HCA_RSS_TYPES;
}
