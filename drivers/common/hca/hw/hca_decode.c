/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "hw/hca_decode.h"
#include "hw/hca_ring.h"
#include "hw/hca_wqe.h"

static unsigned int
wqe_opcode(const union hca_wqe_seg *wqe)
{
	return rte_be_to_cpu_32(wqe->ctrl.index_opcode) & 0xff;
}

static uint32_t
seg_len(const struct hca_data_seg *seg)
{
	return rte_be_to_cpu_32(seg->len) & ~HCA_INLINE_DATA;
}

static bool
seg_is_inline(const struct hca_data_seg *seg)
{
	return (seg->len & RTE_BE32(HCA_INLINE_DATA)) != 0;
}

static unsigned int
seg_ds(const struct hca_data_seg *seg)
{
	return seg_is_inline(seg) ? hca_inline_ds(seg_len(seg)) : 1;
}

struct hca_wqe_summary
hca_wqe_summarize(const struct hca_sq *sq, uint32_t wqebb)
{
	const union hca_wqe_seg *wqe = hca_sq_wqebb(sq, wqebb);
	unsigned int ds = hca_ctrl_ds(&wqe->ctrl);
	unsigned int header = rte_be_to_cpu_16(wqe[1].eth.inline_len);
	unsigned int mss = rte_be_to_cpu_16(wqe[1].eth.mss);
	struct hca_wqe_summary sum = {.wqebbs = RTE_MAX(hca_wqebbs(ds), 1u)};
	unsigned int segs = 0;

	if (wqe_opcode(wqe) == HCA_OP_NOP)
		return sum;
	for (unsigned int at = hca_head_ds(header); at < ds; segs++) {
		const struct hca_data_seg *seg = &hca_sq_seg(sq, wqebb, at)->data;

		sum.bytes += seg_len(seg);
		at += seg_ds(seg);
	}
	sum.packets = wqe_opcode(wqe) == HCA_OP_EMPW ? segs : 1;
	sum.frames = mss != 0 ? (unsigned int)((sum.bytes + mss - 1) / mss) : sum.packets;
	sum.bytes += (uint64_t)header * sum.frames;
	return sum;
}

static const char *
opcode_name(unsigned int opcode)
{
	switch (opcode) {
	case HCA_OP_NOP:
		return "NOP";
	case HCA_OP_SEND:
		return "SEND";
	case HCA_OP_TSO:
		return "TSO";
	case HCA_OP_EMPW:
		return "eMPW";
	default:
		return "unknown";
	}
}

void
hca_pointer_print(FILE *file, const struct hca_data_seg *seg)
{
	fprintf(file, "%u bytes at 0x%" PRIx64 " key 0x%x", seg_len(seg),
		rte_be_to_cpu_64(seg->addr), rte_be_to_cpu_32(seg->lkey));
}

void
hca_wqe_print(FILE *file, const struct hca_sq *sq, uint32_t wqebb, unsigned int max_segs,
	      const char *separator)
{
	const union hca_wqe_seg *wqe = hca_sq_wqebb(sq, wqebb);
	const struct hca_eth_seg *eth = &wqe[1].eth;
	unsigned int ds = hca_ctrl_ds(&wqe->ctrl);
	unsigned int at = hca_head_ds(rte_be_to_cpu_16(eth->inline_len));

	fprintf(file, "WQE %u: %s, %u units%s", wqebb & 0xffff, opcode_name(wqe_opcode(wqe)), ds,
		wqe->ctrl.flags == HCA_COMPLETE_ALWAYS ? ", signalled" : "");
	if (wqe_opcode(wqe) == HCA_OP_NOP)
		return;
	fprintf(file, ", packets %u, checksums 0x%02x, MSS %u, inline header %u",
		hca_wqe_summarize(sq, wqebb).packets, eth->checksums, rte_be_to_cpu_16(eth->mss),
		rte_be_to_cpu_16(eth->inline_len));
	for (unsigned int i = 0; i < max_segs && at < ds; i++) {
		const struct hca_data_seg *seg = &hca_sq_seg(sq, wqebb, at)->data;

		fputs(separator, file);
		if (seg_is_inline(seg))
			fprintf(file, "%u bytes inline", seg_len(seg));
		else
			hca_pointer_print(file, seg);
		at += seg_ds(seg);
	}
	if (at < ds)
		fprintf(file, "%s...", separator);
}

void
hca_wqe_describe(const struct hca_sq *sq, uint32_t wqebb, char text[HCA_WQE_TEXT_SIZE])
{
	FILE *file = fmemopen(text, HCA_WQE_TEXT_SIZE, "w");

	text[0] = '\0';
	if (file != NULL) {
		hca_wqe_print(file, sq, wqebb, 3, ", ");
		fclose(file);
	}
}

const char *
hca_syndrome_name(uint8_t syndrome)
{
	static const char *const names[] = {
		[0x01] = "local length error",
		[0x02] = "local queue operation error",
		[0x04] = "local protection error",
		[0x05] = "flushed",
		[0x06] = "memory window bind error",
		[0x10] = "bad response",
		[0x11] = "local access error",
		[0x12] = "remote invalid request",
		[0x13] = "remote access error",
		[0x14] = "remote operation error",
		[0x15] = "retries spent",
		[0x16] = "receiver-not-ready retries spent",
		[0x22] = "aborted",
	};

	return syndrome < RTE_DIM(names) && names[syndrome] != NULL ? names[syndrome]
								    : "unknown error";
}
