/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A PCI function without QEMU, for its unit tests and its fuzzer. The rig plays the guest: it owns
 * the RAM, and sends commands through the BAR and the command queue. Its cable is a loop. Offsets
 * are those of Linux's mlx5/device.h and mlx5_ifc.h, in bytes.
 */

#ifndef TEST_CARD_RIG_H
#define TEST_CARD_RIG_H

#include "device/packet/bytes.h"
#include "firmware/object.h"
#include "pci/pci_function.h"

#define RIG_PAGE 0x1000U
/* The RAM starts at address 0. What follows these three is the tests' own. */
#define RIG_COMMAND_QUEUE 0x0U
#define RIG_IN_MAILBOXES 0x1000U
#define RIG_OUT_MAILBOXES 0x6000U
#define RIG_FIRMWARE_PAGES 0x10000U
#define RIG_FREE_RAM 0x20000U
#define RIG_RAM_SIZE 0x40000U
#define RIG_MAX_COMMAND 8192U
#define RIG_MAX_FRAME 2048U

extern struct card_rig {
	struct pci_function pci;
	struct wire_settings settings;
	struct wire_port port;
	struct inject_plan plan;
	uint8_t *ram;
	uint8_t out[RIG_MAX_COMMAND]; /* of the last command */
	unsigned int reports;
	char report[512]; /* the last one, after its topic */
} rig;

/* For cmocka's tests: the status is the wanted one, and the last report has these words. */
#define expect_report(status, wanted, words)                \
	do {                                                \
		assert_int_equal(status, wanted);           \
		assert_non_null(strstr(rig.report, words)); \
	} while (0)

/* Resets the function and the RAM, and gives it a command queue. */
void rig_power_on(void);
/* Takes it on from there to INIT_HCA. */
void rig_initialise(void);

void rig_write_register(uint32_t offset, uint32_t word);
uint32_t rig_read_register(uint32_t offset);

/* Writes a command to slot 0, with its mailboxes. */
void rig_post(const uint8_t *in, size_t in_size, size_t out_size);
/* Rings slot 0 and fills rig.out. Returns the entry's last byte, which is 0 after delivery. */
uint8_t rig_ring(size_t out_size);
/* Both, for a command that must be delivered. Returns its status. */
uint8_t rig_command(const uint8_t *in, size_t in_size, size_t out_size);
/* A command of 16 bytes, with `argument` in its third word. */
uint8_t rig_short_command(uint16_t opcode, uint16_t uid, uint16_t op_mod, uint32_t argument);

/* These return the new object's number. The EQ has 2^log_size entries in the page at `ring`. */
uint32_t rig_allocate(uint16_t opcode, uint16_t uid);
uint32_t rig_create_uctx(void);
uint32_t rig_create_eq(uint32_t uar, uint32_t ring, uint8_t log_size, uint64_t events);

void rig_arrive(const uint8_t *frame, uint32_t length);
/* What the card does between two accesses of the guest. */
void rig_work(void);

#endif /* TEST_CARD_RIG_H */
