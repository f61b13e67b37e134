/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_log.h"

RTE_LOG_REGISTER(hca_logtype, pmd.net.hca, NOTICE);
