/* SPDX-License-Identifier: BSD-3-Clause */

/* The pages that a driver lends to the firmware. The model asks for a few, and never uses them. */

#ifndef HCA_SIM_FIRMWARE_CORE_PAGES_H
#define HCA_SIM_FIRMWARE_CORE_PAGES_H

#include "firmware/function.h"

#define BOOT_PAGES 4
#define INIT_PAGES 12

unsigned int fw_pages_held(const struct function *function);

#endif /* HCA_SIM_FIRMWARE_CORE_PAGES_H */
