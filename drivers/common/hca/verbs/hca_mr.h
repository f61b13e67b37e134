/* SPDX-License-Identifier: BSD-3-Clause */

/* Registers memory for the adapter's own use. */

#ifndef HCA_MR_H
#define HCA_MR_H

#include "memory/hca_memory.h"

/* Its domain is a protection domain of verbs. */
extern const struct hca_registrar hca_mr_registrar;

#endif /* HCA_MR_H */
