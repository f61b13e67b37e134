/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cpuflags.h>
#include <rte_vect.h>

#include "simd/hca_simd.h"

const struct hca_simd *
hca_simd_best(void)
{
#ifdef RTE_ARCH_X86_64
	if (rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_256 &&
	    rte_cpu_get_flag_enabled(RTE_CPUFLAG_AVX2) > 0 &&
	    rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI1) > 0 &&
	    rte_cpu_get_flag_enabled(RTE_CPUFLAG_BMI2) > 0 &&
	    rte_cpu_get_flag_enabled(RTE_CPUFLAG_MOVBE) > 0)
		return &hca_simd_avx2;
#elif defined(RTE_ARCH_ARM64)
	if (rte_vect_get_max_simd_bitwidth() >= RTE_VECT_SIMD_128)
		return &hca_simd_neon;
#endif
	return &hca_simd_portable;
}
