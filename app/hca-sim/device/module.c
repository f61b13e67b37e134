/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "device/module.h"

#define QSFP28 0x11
#define TEXT_SIZE 16

enum offset {
	VENDOR = 148,
	PART_NUMBER = 168,
	REVISION = 184,
	BASE_CHECKSUM = 191,
	SERIAL_NUMBER = 196,
	DATE = 212,
	EXTENDED_CHECKSUM = 223,
	UPPER_PAGE = 128,
};

static const uint8_t fixed_fields[MODULE_EEPROM_SIZE] = {
	[0] = QSFP28,
	[1] = 0x07, /* revision 2.5 */
	[2] = 0x04, /* no further pages */
	[UPPER_PAGE] = QSFP28,
	[130] = 0x23, /* no separable connector */
	[131] = 0x80, /* byte 192 names the standard */
	[140] = 0xff, /* byte 222 gives the rate */
	[146] = 1,    /* metres */
	[147] = 0xa0, /* copper, not equalised */
	[192] = 0x0b, /* 100GBASE-CR4 */
	[222] = 103,  /* times 250 Mbit/s on each lane */
};

static void
put_text(uint8_t *field, size_t size, const char *text)
{
	memset(field, ' ', size);
	memcpy(field, text, strnlen(text, size));
}

static void
put_checksum(uint8_t *eeprom, unsigned int first, unsigned int checksum)
{
	for (unsigned int i = first; i < checksum; i++)
		eeprom[checksum] += eeprom[i];
}

void
module_eeprom(unsigned int port, uint8_t eeprom[MODULE_EEPROM_SIZE])
{
	char serial_number[TEXT_SIZE];

	snprintf(serial_number, sizeof(serial_number), "PORT%u", port);
	memcpy(eeprom, fixed_fields, MODULE_EEPROM_SIZE);
	put_text(eeprom + VENDOR, TEXT_SIZE, "hca-sim");
	put_text(eeprom + PART_NUMBER, TEXT_SIZE, "CABLE-100G");
	put_text(eeprom + REVISION, 2, "A1");
	put_text(eeprom + SERIAL_NUMBER, TEXT_SIZE, serial_number);
	put_text(eeprom + DATE, 8, "200101");
	put_checksum(eeprom, UPPER_PAGE, BASE_CHECKSUM);
	put_checksum(eeprom, BASE_CHECKSUM + 1, EXTENDED_CHECKSUM);
}
