/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A client connects by TCP and sends its endpoint record. The server answers with its own record
 * and a struct place. The client may then read the counters until it closes the socket.
 * Every number is big-endian.
 */

#ifndef PROTOCOL_H
#define PROTOCOL_H

#include <stdint.h>

#define TCP_PORT 7400
#define DEFAULT_ADDRESS "127.0.0.1"

struct place {
	uint64_t address;
	uint32_t key;
	uint32_t length;
};

struct counters {
	uint64_t received;
	uint64_t forwarded;
};

#endif
