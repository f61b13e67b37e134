/* SPDX-License-Identifier: BSD-3-Clause */

/* Errors of rte_flow. These functions set rte_errno, and return the negative code. */

#ifndef HCA_FLOW_ERROR_H
#define HCA_FLOW_ERROR_H

#include <rte_flow.h>

#define HCA_FLOW_MESSAGE_SIZE 768

/* The message lasts until the thread's next refusal. */
__rte_format_printf(5, 6) int hca_flow_refuse(struct rte_flow_error *error, int code,
					      enum rte_flow_error_type type, const void *cause,
					      const char *format, ...);
/* For the negative errno of a step that has logged its own reason. */
int hca_flow_fail(struct rte_flow_error *error, int ret);

#endif /* HCA_FLOW_ERROR_H */
