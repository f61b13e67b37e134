/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef TEST_HCA_CALLGRIND_H
#define TEST_HCA_CALLGRIND_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_common.h>

/*
 * Callgrind is many times as quick if it need not follow set-up and close. These are its client
 * requests, which do nothing outside valgrind. Its header is not among the build's packages.
 */
static inline void
callgrind_follow(bool follow)
{
#ifdef RTE_ARCH_X86_64
	const uint64_t request[6] = {('C' << 24 | 'T' << 16) + (follow ? 4 : 5)};
	uint64_t answer = 0;

	__asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
			 "xchgq %%rbx, %%rbx"
			 : "+d"(answer)
			 : "a"(request)
			 : "cc", "memory");
#else
	RTE_SET_USED(follow);
#endif
}

#endif
