/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pci/ram.h"

/* Half of vm.max_map_count's default, so that the model can still allocate at the limit. */
#define MAX_MAPPINGS 32768
#define MAX_LOG_JOINED 32

static struct {
	int fd;
	ino_t inode;
	uint8_t *bytes; /* all of the file, or NULL */
	uint64_t size;
	unsigned int region_count;
	struct ram_region regions[RAM_MAX_REGIONS];
	size_t mappings; /* that joined pages take */
} ram;

static int
map_file(int fd)
{
	struct stat status;
	void *bytes;

	if (fstat(fd, &status) < 0)
		return -errno;
	if (ram.bytes != NULL)
		return status.st_ino == ram.inode ? 0 : -EXDEV;
	bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	ram.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	ram.inode = status.st_ino;
	ram.bytes = bytes;
	ram.size = status.st_size;
	return ram.fd < 0 ? -errno : 0;
}

/* QEMU has joined the regions that are neighbours both on the bus and in the file. */
int
ram_set_map(const struct ram_region regions[], unsigned int count)
{
	ram.region_count = 0;
	for (unsigned int i = 0; i < count; i++) {
		const int ret = map_file(regions[i].fd);

		if (ret < 0)
			return ret;
		if (regions[i].offset > ram.size || regions[i].size > ram.size - regions[i].offset)
			return -ERANGE;
		ram.regions[ram.region_count++] = regions[i];
	}
	return 0;
}

uint8_t *
ram_reach(uint64_t address, uint64_t length)
{
	for (unsigned int i = 0; i < ram.region_count; i++) {
		const struct ram_region *region = &ram.regions[i];
		const uint64_t start = address - region->address;

		if (start < region->size && length <= region->size - start)
			return ram.bytes + region->offset + start;
	}
	return NULL;
}

/* How many pages from the first on lie side by side in the file. 0 if the first is missing. */
static size_t
run_length(const uint64_t *addresses, size_t count, size_t page_size)
{
	const uint8_t *first = ram_reach(addresses[0], page_size);
	size_t length = first != NULL;

	while (length != 0 && length < count &&
	       ram_reach(addresses[length], page_size) == first + length * page_size)
		length++;
	return length;
}

/* Returns the number of mappings that it made, or 0 on failure. */
static size_t
map_runs(uint8_t *to, const uint64_t *addresses, size_t count, size_t page_size)
{
	size_t runs = 0;

	for (size_t done = 0, length; done < count; done += length, runs++) {
		length = run_length(addresses + done, count - done, page_size);
		if (length == 0 || ram.mappings + runs >= MAX_MAPPINGS ||
		    mmap(to + done * page_size, length * page_size, PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_FIXED, ram.fd,
			 ram_reach(addresses[done], page_size) - ram.bytes) == MAP_FAILED)
			return 0;
	}
	return runs;
}

/* Joined pages follow a private one, which remembers how many mappings they take. */
uint8_t *
ram_join_pages(const uint64_t *addresses, size_t count, unsigned int log_size)
{
	const size_t lead = sysconf(_SC_PAGESIZE);
	size_t page_size, runs;
	void *start;

	if (count == 0 || log_size > MAX_LOG_JOINED || count > 1ULL << (MAX_LOG_JOINED - log_size))
		return NULL;
	page_size = (size_t)1 << log_size;
	if (run_length(addresses, count, page_size) == count)
		return ram_reach(addresses[0], page_size);
	start = mmap(NULL, lead + count * page_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start == MAP_FAILED)
		return NULL;
	runs = map_runs((uint8_t *)start + lead, addresses, count, page_size);
	if (runs == 0) {
		munmap(start, lead + count * page_size);
		return NULL;
	}
	*(size_t *)start = runs + 1;
	ram.mappings += runs + 1;
	return (uint8_t *)start + lead;
}

void
ram_release_pages(uint8_t *joined, size_t length)
{
	const size_t lead = sysconf(_SC_PAGESIZE);
	void *start = joined - lead;

	if ((uintptr_t)joined - (uintptr_t)ram.bytes < ram.size)
		return;
	ram.mappings -= *(size_t *)start;
	munmap(start, lead + length);
}
