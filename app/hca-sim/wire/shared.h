/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The memory that the launcher shares with the programs on its adapter. It holds no pointer and
 * no libc type, because a program under qemu-user has another architecture than the launcher.
 */

#ifndef HCA_SIM_WIRE_SHARED_H
#define HCA_SIM_WIRE_SHARED_H

#include <stdalign.h>
#include <stddef.h>

#include "wire/gids.h"
#include "wire/wire.h"

#define WIRE_MAX_PROCESSES 128
#define WIRE_INBOXES_PER_PORT 8
#define WIRE_CACHE_LINE 64
#define WIRE_MAX_PORT_FRAME (WIRE_MAX_MTU + WIRE_L2_OVERHEAD)

/* Process numbers. Those of programs start at WIRE_FIRST_PROGRAM. */
#define WIRE_NOBODY 0
#define WIRE_LAUNCHER 1
#define WIRE_FIRST_PROGRAM 2

/* Holds a process number, so that the launcher can release the lock of one that was killed. */
typedef _Atomic uint32_t wire_lock_t;

/* A ring of frames with many writers and one reader. Positions count bytes. */
struct wire_inbox {
	alignas(WIRE_CACHE_LINE) wire_lock_t lock; /* of the writers */
	_Atomic uint32_t reader; /* a process number; changes only under the lock */
	_Atomic uint64_t head;	 /* one store commits a frame, so a writer may die at any point */
	uint64_t full_since_ns;	 /* 0 while there is room */
	uint64_t ring_offset;	 /* from the start of the shared memory */
	uint64_t ring_size;	 /* a power of two */
	alignas(WIRE_CACHE_LINE) _Atomic uint64_t tail;
};

/* What the netdev of a VF has asked for, beyond its own address and broadcasts. */
struct wire_vport {
	_Atomic bool promiscuous;
	_Atomic bool all_multicast;
	_Atomic uint32_t slots_in_use;
	_Atomic uint64_t addresses[WIRE_VPORT_ADDRESSES]; /* 0 in a free slot */
};

/* One direction of a cable: away from the port, or towards it from its wireN. */
struct wire_lane {
	unsigned int port;
	bool from_tap;
};

/* A frame that waits in a lane for another to overtake it. */
struct wire_held {
	wire_lock_t lock;
	_Atomic uint32_t length; /* 0 if there is none */
	uint64_t due_ns;
	uint8_t frame[WIRE_MAX_PORT_FRAME];
};

/* A port's private state. The interfaces are the hidden veth peers of hcaN and wireN. */
struct wire_junction {
	uint32_t netdev_ifindex;
	uint32_t tap_ifindex;
	wire_lock_t publish_lock;
	_Atomic uint32_t open_inboxes; /* a bit each; frames visit them from the lowest up */
	_Atomic uint32_t faults[WIRE_FAULT_COUNT]; /* frames still to be lost */
	_Atomic uint64_t rdma_numbers;		   /* given out so far */
	struct wire_gid_table gids;
	struct wire_held held[2]; /* indexed by wire_lane.from_tap */
	struct wire_vport vport;
	_Atomic bool configured;	/* wire_configure() has replaced the netdev */
	struct wire_port_config config; /* the argument of WIRE_REQUEST_CONFIGURE */
	struct wire_inbox inboxes[WIRE_INBOXES_PER_PORT];
};

enum wire_bell_state {
	WIRE_BELL_AWAKE,
	WIRE_BELL_SLEEPING,
	WIRE_BELL_RUNG,
};

/* The futex on which a process sleeps. */
struct wire_bell {
	alignas(WIRE_CACHE_LINE) _Atomic uint32_t state;
};

/* A process's question for WIRE_REQUEST_RESOLVE, and the answer. */
struct wire_lookup {
	struct wire_gid_entry source;
	uint8_t gid[WIRE_GID_LEN];
	uint8_t mac[WIRE_MAC_LEN];
	bool solicit; /* ask on the link if the kernel does not know */
};

/* The start of the shared memory. The inboxes' rings follow this structure. */
struct wire_shared {
	struct wire_adapter adapter;
	uint64_t mapping_size; /* with room for every ring; the file ends after the last in use */
	char folder[WIRE_PATH_MAX]; /* the adapter's temporary folder */
	/* The launcher has read something from the kernel, and has not applied it here yet. */
	_Atomic bool launcher_busy;
	_Atomic uint64_t capture_failures;
	struct inject_plan plan;
	struct wire_bell bells[WIRE_MAX_PROCESSES];
	struct wire_lookup lookups[WIRE_MAX_PROCESSES];
	struct wire_junction junctions[WIRE_MAX_PORTS];
};

/* One process's handles for using the wire. This is not in the shared memory. */
struct wire_access {
	struct wire_shared *shared;
	uint32_t process;
	int inject_fd;		     /* a packet socket that sends on the hidden interfaces */
	int timer_fd;		     /* makes the launcher look at the frames that are held back */
	int capture_fd;		     /* or -1 */
	void (*on_contention)(void); /* optional; called while waiting for a lock */
};

#endif /* HCA_SIM_WIRE_SHARED_H */
