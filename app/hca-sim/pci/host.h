/* SPDX-License-Identifier: BSD-3-Clause */

/* What the device and the firmware get from a guest: its memory, its EQs and the wire. */

#ifndef HCA_SIM_PCI_HOST_H
#define HCA_SIM_PCI_HOST_H

#include "firmware/function.h"

extern const struct device_host pci_device_host;
extern const struct firmware_host pci_firmware_host;

#endif /* HCA_SIM_PCI_HOST_H */
