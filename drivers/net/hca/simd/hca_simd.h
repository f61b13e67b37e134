/* SPDX-License-Identifier: BSD-3-Clause */

/* The burst functions of each instruction set. They give identical results. */

#ifndef HCA_SIMD_H
#define HCA_SIMD_H

#include <rte_ethdev.h>

struct hca_simd {
	const char *name;
	eth_rx_burst_t rx;
	eth_tx_burst_t tx;
};

extern const struct hca_simd hca_simd_portable;
extern const struct hca_simd hca_simd_avx2;
extern const struct hca_simd hca_simd_neon;

/* The best that this process may use. */
const struct hca_simd *hca_simd_best(void);

#endif /* HCA_SIMD_H */
