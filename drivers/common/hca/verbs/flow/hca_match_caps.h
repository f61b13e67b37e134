/* SPDX-License-Identifier: BSD-3-Clause */

/* What an adapter can match, beyond addresses, types and ports. */

#ifndef HCA_MATCH_CAPS_H
#define HCA_MATCH_CAPS_H

enum hca_match_feature {
	HCA_MATCH_VXLAN = 1 << 0,
	HCA_MATCH_GRE = 1 << 1,
	HCA_MATCH_GENEVE = 1 << 2,
	/* The match goes to a matcher or a DevX table, and not into verbs' specifications. */
	HCA_MATCH_RAW = 1 << 3,
	/* The other bits come from the firmware, and are not those that every adapter has. */
	HCA_MATCH_QUERIED = 1 << 4,
	HCA_MATCH_SECOND_TAG = 1 << 5,
	HCA_MATCH_FRAG = 1 << 6,
	HCA_MATCH_TTL = 1 << 7,
	HCA_MATCH_TCP_FLAGS = 1 << 8,
	HCA_MATCH_GRE_KEY = 1 << 9,
	HCA_MATCH_ESP = 1 << 10,
	HCA_MATCH_ICMP = 1 << 11,
	HCA_MATCH_ICMPV6 = 1 << 12,
	HCA_MATCH_VXLAN_PORTS = 1 << 13,
	HCA_MATCH_VXLAN_GPE = 1 << 14,
	HCA_MATCH_GTP = 1 << 15,
	HCA_MATCH_IP_IN_IP = 1 << 16,
	HCA_MATCH_MPLS = 1 << 17,
	HCA_MATCH_MPLS_OVER_GRE = 1 << 18,
	HCA_MATCH_MPLS_OVER_UDP = 1 << 19,
	HCA_MATCH_MPLS_BEYOND_LABEL = 1 << 20,
};

/* The features that remain for a rule that must go through verbs' specifications. */
#define HCA_MATCH_BY_VERBS (HCA_MATCH_VXLAN | HCA_MATCH_GRE)

struct hca_device;

/* Sets caps.match to what a matcher could do. It needs caps.tunnels and caps.devx. */
int hca_match_probe(struct hca_device *device);

#endif /* HCA_MATCH_CAPS_H */
