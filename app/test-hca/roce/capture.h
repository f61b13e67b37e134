/* SPDX-License-Identifier: BSD-3-Clause */

/* The frames that two Soft-RoCE hosts exchanged, from the folder captures/. */

#ifndef TEST_ROCE_CAPTURE_H
#define TEST_ROCE_CAPTURE_H

#include "support/check.h"
#include "roce_frame.h"

struct captured {
	uint8_t bytes[2048];
	size_t length;
	int error; /* the parser's */
	struct roce_packet packet;
};

extern struct captured captured[64];

/* Fills captured[], and returns the number of frames. */
size_t load_capture(const char *name);

#endif /* TEST_ROCE_CAPTURE_H */
