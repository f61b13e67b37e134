/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The line protocol of hca-agent and verbs-peer, which needs no DPDK. A program reads lines of the
 * form `command {arguments}` and answers each with one line of JSON, in which "rc" is the call's
 * result. A malformed request is a fault in the test, and ends the program.
 */

#ifndef AGENT_PROTOCOL_H
#define AGENT_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <jansson.h>

struct command {
	const char *name;
	/* Adds its results to `reply`. Returns a negative errno on failure. */
	int (*run)(json_t *args, json_t *reply);
};

void agent_register(const struct command *table, size_t count);

#define UNUSED __attribute__((unused))

#define AGENT_REGISTER(table)                                              \
	__attribute__((constructor)) static void register_##table(void)    \
	{                                                                  \
		agent_register(table, sizeof(table) / sizeof((table)[0])); \
	}

/* Whatever a library prints from now on goes to standard error, away from the replies. */
FILE *open_replies(void);
/* Returns at the end of standard input. */
void serve_requests(FILE *replies);

/* calloc() that cannot fail. */
void *allocate(size_t count, size_t size);

/* json_unpack() that accepts no unknown key. */
void unpack(json_t *args, const char *format, ...);
/* Adds the keys of an object, written as for json_pack(), to `reply`. */
void answer(json_t *reply, const char *format, ...);

struct bytes {
	uint8_t *data;
	size_t length;
};

/* The caller frees `data`. */
struct bytes bytes_from_hex(const char *hex);
/* Decodes the text into place. It must hold exactly `size` bytes. */
void bytes_into(const char *hex, void *place, size_t size);
json_t *bytes_to_hex(const uint8_t *data, size_t length);

/* fault.c: ends the program unless it runs under hca-sim. */
void require_hca_sim(void);

#endif
