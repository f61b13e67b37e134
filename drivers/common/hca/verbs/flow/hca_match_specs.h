/* SPDX-License-Identifier: BSD-3-Clause */

/* A match as verbs' flow specifications, which can say less than a matcher. */

#ifndef HCA_MATCH_SPECS_H
#define HCA_MATCH_SPECS_H

#include "verbs/flow/hca_match.h"

#define HCA_MATCH_SPECS_SIZE 512u

/* The specifications lie end to end, as they must behind struct ibv_flow_attr. */
struct hca_match_specs {
	uint8_t bytes[HCA_MATCH_SPECS_SIZE];
	uint16_t size;
	uint8_t count;
};

/* Returns false if verbs cannot say exactly this match. */
bool hca_match_to_specs(const struct hca_match *match, struct hca_match_specs *specs);

#endif /* HCA_MATCH_SPECS_H */
