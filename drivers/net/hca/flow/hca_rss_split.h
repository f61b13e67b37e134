/* SPDX-License-Identifier: BSD-3-Clause */

/* One TIR hashes one set of fields, so a rule that hashes needs a part for each kind of packet. */

#ifndef HCA_RSS_SPLIT_H
#define HCA_RSS_SPLIT_H

#include <ethdev_driver.h>

#include "flow/hca_rules.h"

#define HCA_RSS_IPV4 (RTE_ETH_RSS_IPV4 | RTE_ETH_RSS_FRAG_IPV4 | RTE_ETH_RSS_NONFRAG_IPV4_OTHER)
#define HCA_RSS_IPV6                                                                 \
	(RTE_ETH_RSS_IPV6 | RTE_ETH_RSS_FRAG_IPV6 | RTE_ETH_RSS_NONFRAG_IPV6_OTHER | \
	 RTE_ETH_RSS_IPV6_EX)
#define HCA_RSS_TYPES (HCA_RSS_IPV4 | HCA_RSS_IPV6 | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define HCA_RSS_MODIFIERS                                                              \
	(RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY | RTE_ETH_RSS_L4_SRC_ONLY | \
	 RTE_ETH_RSS_L4_DST_ONLY | RTE_ETH_RSS_LEVEL_MASK)
/* TCP, UDP and the rest, over IPv4 and IPv6, and frames that are not IP. */
#define HCA_RSS_KINDS 7

/* Both levels together, as flow_type_rss_offloads has them, choose neither. */
uint64_t hca_rss_refine(uint64_t types);
/* Types that name no protocol mean addresses and ports. */
uint64_t hca_rss_or_default(uint64_t types);
/*
 * Splits a rule into one for each kind of packet that these types hash in its own way, in the
 * outer or the inner headers. Each lies at the rule's level plus its depth, the narrowest first
 * and the rule's own match last. Returns how many.
 */
unsigned int hca_rss_split(const struct hca_rule *rule, uint64_t types, bool inner,
			   struct hca_rule parts[HCA_RSS_KINDS]);

#endif /* HCA_RSS_SPLIT_H */
