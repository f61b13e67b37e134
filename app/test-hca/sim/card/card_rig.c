/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "firmware/dispatch.h"
#include "fuzz/fuzz.h"
#include "pci/bar.h"
#include "pci/commands.h"
#include "pci/health.h"
#include "pci/host.h"
#include "pci/ram.h"
#include "sim/card/card_rig.h"

#define CABLE_FRAMES 8
#define ROUND_NS 1000000

struct card_rig rig;

static struct {
	uint8_t frames[CABLE_FRAMES][RIG_MAX_FRAME];
	uint32_t lengths[CABLE_FRAMES];
	unsigned int sent, taken;
} cable;
static uint64_t now;

/* The linker sends the model's reports here, as a fuzzer's log could not hold them all. */
void record_report(const char *topic, const char *format, ...) __asm__("__wrap_report");
void record_rule(const struct queue_name *queue, uint16_t wqe, const char *format,
		 ...) __asm__("__wrap_report_rule");

static void
record(const char *topic, const char *format, va_list arguments)
{
	const int used = snprintf(rig.report, sizeof(rig.report), "%s: ", topic);

	vsnprintf(rig.report + used, sizeof(rig.report) - used, format, arguments);
	rig.reports++;
}

void
record_report(const char *topic, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record(topic, format, arguments);
	va_end(arguments);
}

#define UNUSED __attribute__((unused))

void
record_rule(const struct queue_name *queue UNUSED, uint16_t wqe UNUSED, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	record("rule broken", format, arguments);
	va_end(arguments);
}

void
rig_arrive(const uint8_t *frame, uint32_t length)
{
	if (cable.sent - cable.taken == CABLE_FRAMES || length > RIG_MAX_FRAME)
		return;
	memcpy(cable.frames[cable.sent % CABLE_FRAMES], frame, length);
	cable.lengths[cable.sent++ % CABLE_FRAMES] = length;
}

static int
attach(unsigned int port UNUSED, struct wire_endpoint **endpoint)
{
	*endpoint = (void *)&cable;
	return 0;
}

static void
detach(struct wire_endpoint *endpoint UNUSED)
{
	cable.taken = cable.sent;
}

static void
do_nothing(void)
{
}

static int
send_frame(struct wire_endpoint *endpoint UNUSED, const void *frame, uint32_t length)
{
	rig_arrive(frame, length);
	return 0;
}

static const uint8_t *
peek(struct wire_endpoint *endpoint UNUSED, uint32_t *length)
{
	*length = cable.lengths[cable.taken % CABLE_FRAMES];
	return cable.taken == cable.sent ? NULL : cable.frames[cable.taken % CABLE_FRAMES];
}

static bool
is_crowded(const struct wire_endpoint *endpoint UNUSED)
{
	return false;
}

static void
release_frame(struct wire_endpoint *endpoint UNUSED, enum frame_fate fate UNUSED)
{
	cable.taken++;
}

static uint64_t
mac(unsigned int port UNUSED)
{
	return rig.port.mac;
}

static uint32_t
mtu(unsigned int port UNUSED)
{
	return rig.port.mtu;
}

static void
count_drop(struct wire_endpoint *endpoint UNUSED, enum rq_drop reason UNUSED)
{
}

static void
count_rdma(struct wire_endpoint *endpoint UNUSED, enum wire_rdma_counter counter, uint64_t amount)
{
	rig.port.counters.rdma[counter] += amount;
}

static int
fault_struck(const struct inject_spec *fault UNUSED)
{
	return 0;
}

static void
configure_port(struct function *function)
{
	rig.port.mac = function->config.mac;
	rig.port.mtu = function->config.mtu;
	rig.port.link_changes += rig.port.link_up != function->config.up;
	rig.port.link_up = function->config.up;
}

static void
create_ram(void)
{
	const struct ram_region all = {.size = RIG_RAM_SIZE, .fd = memfd_create("ram", 0)};

	REQUIRE(all.fd >= 0 && ftruncate(all.fd, RIG_RAM_SIZE) == 0 && ram_set_map(&all, 1) == 0);
	close(all.fd);
	rig.ram = ram_reach(0, RIG_RAM_SIZE);
}

/* The hosts are the card's own, but for the wire. */
static void
plug_in(void)
{
	static struct firmware_host firmware_host;
	static struct device_host host;
	static struct model model;

	host = pci_device_host;
	host.attach = attach;
	host.detach = detach;
	host.sync = host.publish_counters = do_nothing;
	host.send = host.loop_back = send_frame;
	host.peek = peek;
	host.is_crowded = is_crowded;
	host.release_frame = release_frame;
	host.mac = mac;
	host.mtu = mtu;
	host.count_drop = count_drop;
	host.count_rdma = count_rdma;
	host.fault_struck = fault_struck;
	firmware_host = pci_firmware_host;
	firmware_host.configure_port = configure_port;

	rig.settings = (struct wire_settings){.port_count = 1, .model = WIRE_MODEL_CX5};
	rig.port.guid = 0x00ca00fffe000007;
	model = model_configure(&rig.settings);
	ports_init(&host, &model, &rig.plan, 0);
	rig.pci.function.host = &firmware_host;
	rig.pci.function.settings = &rig.settings;
	rig.pci.function.wire_port = &rig.port;
	rig.pci.function.port = port_get(0);
	function_init(&rig.pci.function);
}

void
rig_write_register(uint32_t offset, uint32_t word)
{
	uint8_t bytes[4];

	store_be32(bytes, word);
	bar_write(&rig.pci, offset, bytes, sizeof(bytes));
}

uint32_t
rig_read_register(uint32_t offset)
{
	uint8_t bytes[4];

	bar_read(&rig.pci, offset, bytes, sizeof(bytes));
	return load_be32(bytes);
}

void
rig_power_on(void)
{
	if (rig.ram == NULL) {
		create_ram();
		plug_in();
	}
	config_reset(&rig.pci.config, 0x1017);
	config_write(&rig.pci.config, PCI_COMMAND, (const uint8_t[]){PCI_COMMAND_MASTER}, 1);
	msix_reset(&rig.pci.msix);
	rig_write_register(0x10, 0);
	rig_write_register(0x14, RIG_COMMAND_QUEUE);
	memset(rig.ram, 0, RIG_RAM_SIZE);
	now = 0;
	rig.reports = 0;
}

static void
store_address(uint8_t *field, uint32_t address)
{
	store_be32(field, 0);
	store_be32(field + 4, address);
}

static void
chain(uint32_t first, const uint8_t *data, size_t size)
{
	for (size_t block = 0, done = 16; done < size; block++, done += 512) {
		uint8_t *box = rig.ram + first + block * 1024;

		memset(box, 0, 576);
		if (data != NULL)
			memcpy(box, data + done, MIN(size - done, 512));
		store_address(box + 0x230, first + (block + 1) * 1024);
		store_be32(box + 0x238, block);
		box[0x23d] = 0x5a;
	}
}

void
rig_post(const uint8_t *in, size_t in_size, size_t out_size)
{
	uint8_t *entry = rig.ram + RIG_COMMAND_QUEUE;

	memset(entry, 0, 64);
	entry[0] = 7;
	store_be32(entry + 4, in_size);
	store_address(entry + 8, RIG_IN_MAILBOXES);
	memcpy(entry + 16, in, MIN(in_size, 16));
	store_address(entry + 48, RIG_OUT_MAILBOXES);
	store_be32(entry + 56, out_size);
	entry[60] = 0x5a;
	entry[63] = 1;
	chain(RIG_IN_MAILBOXES, in, in_size);
	chain(RIG_OUT_MAILBOXES, NULL, out_size);
}

uint8_t
rig_ring(size_t out_size)
{
	rig_write_register(0x18, 1);
	commands_run(&rig.pci);
	memcpy(rig.out, rig.ram + RIG_COMMAND_QUEUE + 32, 16);
	for (size_t block = 0, done = 16; done < out_size; block++, done += 512)
		memcpy(rig.out + done, rig.ram + RIG_OUT_MAILBOXES + block * 1024,
		       MIN(out_size - done, 512));
	return rig.ram[RIG_COMMAND_QUEUE + 63];
}

uint8_t
rig_command(const uint8_t *in, size_t in_size, size_t out_size)
{
	rig_post(in, in_size, out_size);
	REQUIRE(rig_ring(out_size) == 0);
	return rig.out[0];
}

uint8_t
rig_short_command(uint16_t opcode, uint16_t uid, uint16_t op_mod, uint32_t argument)
{
	uint8_t in[16] = {0};

	store_be16(in, opcode);
	store_be16(in + 2, uid);
	store_be16(in + 6, op_mod);
	store_be32(in + 8, argument);
	return rig_command(in, sizeof(in), 16);
}

void
rig_initialise(void)
{
	uint8_t give[16 + 16 * 8] = {0x01, 0x08, [7] = 1};
	size_t pages;

	REQUIRE(rig_short_command(0x104, 0, 0, 0) == 0 && rig_short_command(0x107, 0, 2, 0) == 0);
	pages = load_be32(rig.out + 12);
	REQUIRE(pages <= 16);
	store_be32(give + 12, pages);
	for (size_t i = 0; i < pages; i++)
		store_address(give + 16 + 8 * i, RIG_FIRMWARE_PAGES + i * RIG_PAGE);
	REQUIRE(rig_command(give, sizeof(give), 16) == 0 && rig_short_command(0x102, 0, 0, 0) == 0);
}

static uint32_t
created(uint8_t status)
{
	REQUIRE(status == 0);
	return load_be32(rig.out + 8);
}

uint32_t
rig_allocate(uint16_t opcode, uint16_t uid)
{
	return created(rig_short_command(opcode, uid, 0, 0));
}

uint32_t
rig_create_uctx(void)
{
	const uint8_t in[64] = {0x0a, 0x04, [19] = 1};

	return created(rig_command(in, sizeof(in), 16));
}

uint32_t
rig_create_eq(uint32_t uar, uint32_t ring, uint8_t log_size, uint64_t events)
{
	uint8_t in[280] = {0x03, 0x01, [39] = 5};

	store_be32(in + 28, (uint32_t)log_size << 24 | uar);
	store_be32(in + 88, events >> 32);
	store_be32(in + 92, events);
	store_address(in + 272, ring);
	return created(rig_command(in, sizeof(in), 16));
}

void
rig_work(void)
{
	health_watch(&rig.pci);
	now += ROUND_NS;
	ports_run(false, now);
	commands_run(&rig.pci);
}
