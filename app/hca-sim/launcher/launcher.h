/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parts of the launcher, by file. A function that returns int gives a negative errno on
 * failure, and has printed the reason by then.
 */

#ifndef HCA_SIM_LAUNCHER_H
#define HCA_SIM_LAUNCHER_H

#include <sys/types.h>

#include "wire/shared.h"

/* As env and timeout do, to stay clear of the command's own statuses. */
#define EXIT_LAUNCHER_FAILED 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Names inside the temporary folder. */
#define LIBRARY_NAME "libhca-sim.so"
#define SYSFS_NAME "sys"

/* options.c */

struct options {
	struct wire_settings settings;
	const char *pcap_path;
	uint64_t seed;
	bool hostile;
	const char *faults[INJECT_MAX_ARMED];
	unsigned int fault_count;
	pid_t join_pid; /* 0 without --join or --control */
	bool control;	/* the command is a verb of --control and its arguments */
	bool help;	/* the usage has been printed, and there is no command */
	char **command;
};

int options_parse(int argc, char **argv, struct options *options);
/* Returns the number. `min` is not negative. */
int options_parse_number(const char *option, const char *text, int min, int max);

/* report.c */

/* Print a line and return -error. report_errno() adds errno's text and returns -errno. */
int report(int error, const char *format, ...) __attribute__((format(printf, 2, 3)));
int report_errno(const char *format, ...) __attribute__((format(printf, 1, 2)));
void report_drops(const struct wire_shared *shared);

/* folder.c */

/* Make the temporary folder, and the process that removes it however the launcher ends. */
int folder_create(char folder[WIRE_PATH_MAX]);
/* This process used the adapter, so remove what net_mlx5 leaves in its name as well. */
void folder_note_process(pid_t pid);
void folder_remove(void);

/* namespace.c */

/* Move to a new network namespace, inside a new user namespace if the user lacks privilege. */
int namespace_create(void);
int namespace_enter(pid_t pid);

/* netdev.c */

/* Call netdev_open_hidden() in the hidden namespace, then netdev_create() in the visible one. */
int netdev_open_hidden(void);
int netdev_create(struct wire_shared *shared);
/* Make an epoll descriptor readable whenever netdev_follow() has work. */
int netdev_watch(int epoll_fd, uint32_t tag);
/* Bring the ports' MAC, MTU, link and GIDs up to date, and the netdevs' carrier. */
void netdev_follow(struct wire_shared *shared);
/* Take a port's device away for good, and its netdev with it. */
int netdev_unplug(struct wire_shared *shared, unsigned int port);
/* Cut and mend cables and unplug ports, as injected faults demand. */
void netdev_carry_out_plan(struct wire_shared *shared);
/* For requests about the visible namespace. */
struct mnl_socket *netdev_socket(void);

/* addresses.c */

/* Bring the GID tables up to date, in the sysfs tree too. */
void addresses_follow(struct wire_shared *shared);

/* neighbours.c */

/* Returns 0, -EINPROGRESS while the kernel has no answer, or its error. Prints nothing. */
int neighbours_look_up(const struct wire_port *port, struct wire_lookup *lookup);

/* eswitch.c */

struct address_list {
	uint64_t macs[WIRE_VPORT_ADDRESSES];
	unsigned int count;
};

/* Empties the list. */
void eswitch_set_addresses(struct wire_vport *vport, struct address_list *list);

/* kernel.c */

/* In the hidden namespace. Sets access->inject_fd, and returns the descriptor to wait on. */
int kernel_open(struct wire_access *access);
/* Carry up to `limit` frames that the kernel has sent on hcaN and wireN. */
void kernel_carry_frames(const struct wire_access *access, unsigned int limit);
void kernel_report_drops(void);

/* sysfs.c */

/* Build the tree and fill in each port's identity. */
int sysfs_create(struct wire_shared *shared);
/* An empty entry is all zeros, and its interface's name is empty. */
void sysfs_set_gid(const struct wire_adapter *adapter, unsigned int port, unsigned int index,
		   const uint8_t gid[WIRE_GID_LEN], const char *interface);

/* server.c */

/* Make the shared memory and the capture file. */
int server_create(const struct options *options, struct wire_access **access);
/* Open the control socket. Returns a descriptor that is readable when server_serve() has work. */
int server_listen(int kernel_fd);
void server_serve(void);
/* Carry what the kernel sent last, for the capture and the counters. */
void server_flush(void);

/* environment.c */

int environment_link_library(const char *folder);
/* Set the variables that put a program on the adapter. */
int environment_set(const struct wire_shared *shared, pid_t launcher);

/* command.c */

/* Hold signals back until command_start(), so that none interrupts the set-up. */
void command_block_signals(void);
/* Returns a descriptor that is readable when command_supervise() has work. */
int command_start(char **command);
/* Pass signals on and reap. Returns false once the last descendant is gone. */
bool command_supervise(void);
int command_exit_status(void);
/* Replace this process. Returns an exit status if that fails. */
int command_exec(char **command);

/* join.c */

/* Put this process on the adapter that process `pid` runs, or runs on. */
int join_adapter_of(pid_t pid, const struct wire_adapter **adapter);

/* faults.c */

/* Arm what the command line asks for. Call before the ports are made. */
int faults_arm(const struct options *options, struct wire_shared *shared);
/* Add a fault to a running adapter. */
int faults_send(const struct wire_adapter *adapter, const char *text);

/* control.c */

/* `words` is a verb and its arguments, ended by NULL. */
int control_run(const struct wire_adapter *adapter, char **words);

#endif /* HCA_SIM_LAUNCHER_H */
