/* SPDX-License-Identifier: BSD-3-Clause */

/**
 * @file
 * Lets a test program that runs under hca-sim step the adapter, arm faults and read counters.
 *
 * Include this header from C or C++; there is no library to link (before glibc 2.34, add -ldl).
 * Each call finds the function of the same name in the library that hca-sim preloads, so the same
 * binary also runs without hca-sim. Any thread may make any call.
 *
 * In a guest, the program must preload libhca-sim-guest.so itself. The adapter then never waits for
 * a step, and the count "objects" gives -ENOTSUP.
 */

#ifndef HCA_SIM_H
#define HCA_SIM_H

#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

/**
 * @internal
 * Stores the address of the exported function @p name in the function pointer at @p function.
 * The address is kept in @p cache, because dlsym() is slow and a test may step millions of times.
 */
static inline bool
hca_sim_internal_find(const char *name, void **cache, void *function)
{
	void *address = __atomic_load_n(cache, __ATOMIC_RELAXED);

	if (address == NULL) {
		/* The null handle is RTLD_DEFAULT, a name that needs _GNU_SOURCE in older glibc. */
		address = dlsym(NULL, name);
		__atomic_store_n(cache, address, __ATOMIC_RELAXED);
	}
	/* ISO C has no cast from an object pointer to a function pointer. */
	memcpy(function, &address, sizeof(address));
	return address != NULL;
}

/** Tells whether the program runs under hca-sim. */
static inline bool
hca_sim_present(void)
{
	static void *cache;
	int (*step)(void);

	return hca_sim_internal_find("hca_sim_step", &cache, &step);
}

/**
 * Runs one round of the adapter: it reads the doorbell records, executes the WQEs, delivers the
 * frames that have arrived, and writes the completions. With `hca-sim --lockstep` the adapter
 * works only in this call. Do not step while another thread or process is inside a Tx burst: its
 * doorbell would seem to be missing.
 *
 * @return
 *   The number of WQEs and frames handled. It is 0 when the adapter is idle, or without hca-sim.
 */
static inline int
hca_sim_step(void)
{
	static void *cache;
	int (*step)(void);

	return hca_sim_internal_find("hca_sim_step", &cache, &step) ? step() : 0;
}

/**
 * Arms a fault, which is in force on return. What is wrong with a bad text is said on stderr.
 *
 * @param spec
 *   A fault as `hca-sim --fault` takes it, such as "command,after=3", or "clear" to disarm all.
 * @return
 *   0, -EINVAL for a bad text, -ENOSPC if 64 faults are armed, or -ENOSYS without hca-sim.
 */
static inline int
hca_sim_fault(const char *spec)
{
	static void *cache;
	int (*fault)(const char *);

	return hca_sim_internal_find("hca_sim_fault", &cache, &fault) ? fault(spec) : -ENOSYS;
}

/**
 * Reads one of the adapter's counters.
 *
 * @param name
 *   One of these, where N is the number of a port:
 *   - "commands": commands so far, without those that destroy an object;
 *   - "destroy_commands": those that destroy one;
 *   - "objects": live verbs objects of this process;
 *   - "faults": faults that have struck;
 *   - "frames_lost": frames taken by rx-error, oversize, or a stall of their sender's process;
 *   - "pcie_to_device.N", "pcie_to_host.N": bytes that would have crossed the port's PCIe bus;
 *   - "NAME.N": a counter of the port's cable, or a file of its hw_counters folder in sysfs.
 * @return
 *   The count, -EINVAL for an unknown name, -ENOSYS without hca-sim, or another negative errno if
 *   the process cannot reach its adapter.
 */
static inline long
hca_sim_count(const char *name)
{
	static void *cache;
	long (*count)(const char *);

	return hca_sim_internal_find("hca_sim_count", &cache, &count) ? count(name) : -ENOSYS;
}

#endif
