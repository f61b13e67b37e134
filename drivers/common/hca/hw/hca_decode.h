/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads WQEs and CQEs back, for counters and for people. */

#ifndef HCA_DECODE_H
#define HCA_DECODE_H

#include <stdio.h>

#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"

#define HCA_WQE_TEXT_SIZE 320

struct hca_wqe_summary {
	unsigned int wqebbs;
	unsigned int packets; /* as the application counts them */
	unsigned int frames;  /* on the wire, after segmentation */
	uint64_t bytes;	      /* of those frames */
};

struct hca_wqe_summary hca_wqe_summarize(const struct hca_sq *sq, uint32_t wqebb);
void hca_pointer_print(FILE *file, const struct hca_data_seg *seg);
/* The separator goes before each data segment. */
void hca_wqe_print(FILE *file, const struct hca_sq *sq, uint32_t wqebb, unsigned int max_segs,
		   const char *separator);
/* One line, for the log. */
void hca_wqe_describe(const struct hca_sq *sq, uint32_t wqebb, char text[HCA_WQE_TEXT_SIZE]);
const char *hca_syndrome_name(uint8_t syndrome);

#endif /* HCA_DECODE_H */
