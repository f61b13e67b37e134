/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef HCA_LOG_H
#define HCA_LOG_H

#include <stdbool.h>
#include <stdint.h>

#include <rte_cycles.h>
#include <rte_log.h>

extern int hca_logtype;

#define HCA_LOG(level, format, ...) hca_log(RTE_LOG_##level, "net_hca: " format "\n", ##__VA_ARGS__)

__rte_cold __rte_format_printf(2, 3) void hca_log(uint32_t level, const char *format, ...);
/*
 * A stream that nobody reads blocks its writer. So a thread holds its messages back while it has a
 * lock, and the last release writes them.
 */
void hca_log_hold(void);
void hca_log_release(void);

/* Lets one message a second through. *next starts at zero. */
static inline bool
hca_log_due(uint64_t *next)
{
	uint64_t now = rte_get_timer_cycles();

	if (now < *next)
		return false;
	*next = now + rte_get_timer_hz();
	return true;
}

#endif /* HCA_LOG_H */
