/* SPDX-License-Identifier: BSD-3-Clause */

/* The input is a send WQE. Each model parses it, and transmits what it accepts. */

#include <errno.h>
#include <sys/param.h>

#include "device/queues/transmit.h"
#include "fuzz.h"

/* More frames from one TSO WQE would only slow the fuzzer. */
#define MAX_TSO_FRAMES 64

static uint64_t sent_frames, sent_bytes;

/* This function replaces the model's port_send(), so that frames come here and not to a wire. */
void
port_send(struct port *port __attribute__((unused)), const uint8_t *frame, uint32_t length)
{
	REQUIRE(frame != NULL && length >= ETH_HEADER_SIZE);
	REQUIRE(length <= WIRE_MAX_FRAME + VLAN_TAG_SIZE);
	sent_frames++;
	sent_bytes += length;
}

/* Inline data lies in order within the WQE's own units. */
static void
check_segments(const uint8_t *bytes, const struct wqe *wqe)
{
	const uint8_t *free_from = bytes + DS_SIZE;
	uint64_t length = 0;

	REQUIRE(wqe->segment_count < wqe->control.ds);
	for (const struct wqe_segment *s = wqe->segments; s < wqe->segments + wqe->segment_count;
	     s++) {
		REQUIRE(s->is_inline == (s->data != NULL));
		REQUIRE(s->is_inline || s->pointer.length != 0);
		length += s->pointer.length;
		if (!s->is_inline)
			continue;
		REQUIRE(s->data >= free_from);
		free_from = s->data + s->pointer.length;
	}
	REQUIRE(free_from <= bytes + (size_t)wqe->control.ds * DS_SIZE);
	REQUIRE(length == wqe->length);
}

static void
check_capabilities(const struct wqe *wqe, const struct model *model)
{
	REQUIRE(model->enhanced_mpw || wqe->control.opcode != WQE_ENHANCED_MPW);
	REQUIRE(model->vlan_insertion || !wqe->insert_vlan);
	REQUIRE(wqe->header_length >= MIN(model->min_inline, wqe->length));
}

static void
check_transmission(struct wqe *wqe)
{
	static uint8_t memory[MODEL_MAX_TSO_PAYLOAD];
	uint64_t frames = wqe->control.opcode != WQE_NOP;
	uint64_t bytes = wqe->length + (wqe->insert_vlan ? VLAN_TAG_SIZE : 0);

	if (wqe->control.opcode == WQE_ENHANCED_MPW)
		frames = wqe->segment_count;
	if (wqe->control.opcode == WQE_TSO) {
		frames = MAX(1, howmany(wqe->length - wqe->header_length, wqe->mss));
		bytes += (frames - 1) * wqe->header_length;
		if (frames > MAX_TSO_FRAMES)
			return;
	}
	for (struct wqe_segment *s = wqe->segments; s < wqe->segments + wqe->segment_count; s++) {
		REQUIRE(s->pointer.length <= sizeof(memory));
		if (!s->is_inline)
			s->data = memory + sizeof(memory) - s->pointer.length;
	}
	sent_frames = sent_bytes = 0;
	transmit_wqe(NULL, wqe);
	REQUIRE(sent_frames == frames && sent_bytes == bytes);
}

static void
check_model(const uint8_t *bytes, const struct model *model)
{
	struct violation fault = {0};
	struct wqe wqe;
	int ret = wqe_parse(bytes, model, &wqe, &fault);

	if (ret != 0) {
		REQUIRE(ret == -EINVAL);
		REQUIRE(fault.syndrome == SYNDROME_BAD_WQE || fault.syndrome == SYNDROME_LENGTH);
		REQUIRE(fault.rule[0] != '\0' && strlen(fault.rule) < sizeof(fault.rule) - 1);
		return;
	}
	check_segments(bytes, &wqe);
	check_capabilities(&wqe, model);
	check_transmission(&wqe);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t *bytes = exact_copy(DS_SIZE, data, size);
	const struct wqe_control control = wqe_read_control(bytes);
	const size_t wqe_size = (size_t)wqebb_count(&control) * WQEBB_SIZE;

	free(bytes);
	REQUIRE(wqe_size != 0 && wqe_size <= WQE_MAX_SIZE);
	bytes = exact_copy(wqe_size, data, size);
	check_model(bytes, model_get(WIRE_MODEL_CX4));
	check_model(bytes, model_get(WIRE_MODEL_CX5));
	free(bytes);
	return 0;
}
