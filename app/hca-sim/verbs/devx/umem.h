/* SPDX-License-Identifier: BSD-3-Clause */

/* The methods for umems: the program's memory, as its own commands name it. */

#ifndef HCA_SIM_DEVX_UMEM_H
#define HCA_SIM_DEVX_UMEM_H

#include "verbs/uverbs/method.h"

extern const struct method devx_umem_methods[];

#endif /* HCA_SIM_DEVX_UMEM_H */
