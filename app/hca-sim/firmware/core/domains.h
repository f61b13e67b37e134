/* SPDX-License-Identifier: BSD-3-Clause */

/* The objects that only keep others apart: user contexts, UARs, PDs and transport domains. */

#ifndef HCA_SIM_FIRMWARE_CORE_DOMAINS_H
#define HCA_SIM_FIRMWARE_CORE_DOMAINS_H

#include "firmware/command.h"

/* Whether the sender may make queues that send frames of its own making, as CAP_NET_RAW allows. */
bool fw_may_send_raw(const struct fw_command *command);

#endif /* HCA_SIM_FIRMWARE_CORE_DOMAINS_H */
