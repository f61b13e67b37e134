/* SPDX-License-Identifier: BSD-3-Clause */

/* The EEPROM of a port's module: a passive QSFP28 copper cable, laid out by SFF-8636. */

#ifndef HCA_SIM_DEVICE_MODULE_H
#define HCA_SIM_DEVICE_MODULE_H

#include <stdint.h>

#define MODULE_EEPROM_SIZE 256

void module_eeprom(unsigned int port, uint8_t eeprom[MODULE_EEPROM_SIZE]);

#endif /* HCA_SIM_DEVICE_MODULE_H */
