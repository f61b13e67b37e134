/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture.h"

#define PCAP_FILE_HEADER 24

struct captured captured[64];

size_t
load_capture(const char *name)
{
	const char *folder = getenv("ROCE_CAPTURES");
	char path[PATH_MAX];
	uint32_t record[4];
	size_t count = 0;
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s.pcap", folder != NULL ? folder : "captures", name);
	file = fopen(path, "rb");
	if (file == NULL)
		fail_msg("cannot read %s: set ROCE_CAPTURES to its folder", path);
	assert_int_equal(fseek(file, PCAP_FILE_HEADER, SEEK_SET), 0);
	while (fread(record, sizeof(record), 1, file) == 1) {
		struct captured *frame = &captured[count++];

		assert_true(count <= COUNT(captured));
		frame->length = le32toh(record[2]);
		assert_in_range(frame->length, 1, sizeof(frame->bytes));
		assert_int_equal(fread(frame->bytes, frame->length, 1, file), 1);
		frame->error = roce_frame_parse(frame->bytes, frame->length, &frame->packet);
	}
	fclose(file);
	return count;
}
