/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The input is all that a guest does to a PCI function that has one object of each basic kind. A
 * step has an action, two numbers of 16 bits, and a count of edits to a block of zeros. An edit has
 * an offset of 16 bits and a byte. With REFERENCE in the offset the byte is a type of object, and
 * the edit stores the newest one's number, in 24 bits.
 */

#include "fuzz.h"
#include "pci/bar.h"
#include "sim/card/card_rig.h"

#define STEP_SIZE 6
#define EDIT_SIZE 3
#define REFERENCE 0x8000
#define IN_NEWEST_UAR 0x8000
#define BLOCK_SIZE 4096
#define RAM_UNIT 64
#define FIXTURE_EQ_RING (RIG_RAM_SIZE - RIG_PAGE)

enum action {
	KERNEL_COMMAND, /* the numbers are the sizes of its input and output */
	USER_COMMAND,
	WRITE_RAM, /* a place, in RAM_UNITs, and a length */
	WRITE_BAR, /* an offset, and the logarithm of a length */
	FRAME_ARRIVES,
	ACTIONS,
};

static uint32_t
newest(unsigned int type)
{
	const struct fw_object *object;

	TAILQ_FOREACH_REVERSE(object, &rig.pci.function.objects, fw_objects, link)
		if (object->type == type)
			return object->number;
	return 0;
}

static void
edit(uint8_t *block, const uint8_t *bytes)
{
	uint8_t *place = block + load_be16(bytes) % REFERENCE % (BLOCK_SIZE - 2);

	if (load_be16(bytes) & REFERENCE) {
		const uint32_t number = newest(bytes[2]);

		place[0] = (uint8_t)(number >> 16);
		store_be16(place + 1, (uint16_t)number);
	} else {
		*place = bytes[2];
	}
}

/* A refusal has a message, and leaves the objects as they were. */
static void
send_command(const uint8_t *in, size_t in_size, size_t out_size)
{
	const size_t objects = rig.pci.function.object_count;
	const unsigned int reports = rig.reports;

	rig_post(in, in_size, out_size);
	if (rig_ring(out_size) != 0 || rig.out[0] == 0 || rig.pci.dead)
		return;
	REQUIRE(rig.reports > reports);
	REQUIRE(rig.pci.function.object_count == objects);
}

static void
act(const uint8_t *step, uint8_t *block)
{
	const uint32_t first = load_be16(step + 1), second = load_be16(step + 3);
	const uint32_t place = first * RAM_UNIT % RIG_RAM_SIZE;

	switch (step[0] % ACTIONS) {
	case USER_COMMAND:
		store_be16(block + 2, (uint16_t)newest(FW_UCTX));
		/* fallthrough */
	case KERNEL_COMMAND:
		send_command(block, first % BLOCK_SIZE, second % RIG_MAX_COMMAND);
		break;
	case WRITE_RAM:
		memcpy(rig.ram + place, block, MIN(second % BLOCK_SIZE, RIG_RAM_SIZE - place));
		break;
	case WRITE_BAR:
		bar_write(&rig.pci,
			  first & IN_NEWEST_UAR ? newest(FW_UAR) * RIG_PAGE + first % RIG_PAGE
						: first,
			  block, 1U << second % 4);
		break;
	default:
		rig_arrive(block, MAX(second % RIG_MAX_FRAME, 1));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;

	rig_power_on();
	rig_initialise();
	rig_create_uctx();
	rig_allocate(0x800, 0);
	rig_allocate(0x816, 0);
	rig_create_eq(rig_allocate(0x802, 0), FIXTURE_EQ_RING, 6, UINT64_MAX);
	while (end - data >= STEP_SIZE) {
		const uint8_t *step = data;
		uint8_t block[BLOCK_SIZE] = {0};

		data += STEP_SIZE;
		for (int left = step[5]; left > 0 && end - data >= EDIT_SIZE;
		     left--, data += EDIT_SIZE)
			edit(block, data);
		act(step, block);
		rig_work();
	}
	/* A reset frees all, which the leak checker verifies. */
	rig_power_on();
	REQUIRE(rig.pci.function.object_count == 0 && rig.pci.function.port->endpoint == NULL);
	return 0;
}
