/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "launcher/guest/layout.h"
#include "launcher/guest/qemu.h"
#include "launcher/report.h"

#define QEMU "qemu-system-x86_64"
#define MEMORY "2560M"
#define HUGEPAGES "512"
#define WORDS_MAX (64 + 4 * WIRE_MAX_PORTS)

/* Messages below warnings stay off the console, and whatever stops the kernel ends QEMU. */
#define KERNEL_REPORTS \
	"console=ttyS0 loglevel=5 panic=-1 oops=panic sysctl.kernel.hung_task_panic=1"
/* On a busy host, the guest's time jumps. */
#define KERNEL_TIME "no_timer_check tsc=reliable nosoftlockup rcupdate.rcu_cpu_stall_suppress=1"
/*
 * These save time and hide nothing from a program. The default profile would fill mlx5_ib's cache
 * with 3,000 mkeys.
 */
#define KERNEL_SPEED \
	"mitigations=off init_on_alloc=0 cryptomgr.notests audit=0 mlx5_core.prof_sel=0"

struct words {
	unsigned int count;
	char *word[WORDS_MAX];
};

/* Only the child of the fork calls it. */
__attribute__((format(printf, 3, 4))) static void
add(struct words *words, const char *option, const char *format, ...)
{
	va_list arguments;
	int ret;

	words->word[words->count++] = (char *)option;
	va_start(arguments, format);
	ret = vasprintf(&words->word[words->count++], format, arguments);
	va_end(arguments);
	if (ret < 0) {
		report_errno("cannot make QEMU's command line");
		_exit(EXIT_LAUNCHER_FAILED);
	}
}

static void
add_computer(struct words *words)
{
	add(words, "-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off,smm=off");
	add(words, "-object", "memory-backend-memfd,id=ram,size=" MEMORY ",share=on");
	add(words, "-m", MEMORY);
	add(words, "-accel", "tcg");
	/* QEMU emulates `rep movsb` byte by byte, and a fifth level of page tables costs time. */
	add(words, "-cpu", "max,erms=off,la57=off");
	/* QEMU drops a second CPU's access to a proxied device while it waits for the first's. */
	add(words, "-smp", "1");
	add(words, "-display", "none");
	add(words, "-nic", "none");
	add(words, "-action", "reboot=shutdown");
}

static void
add_links_to_host(struct words *words, const int sockets[])
{
	add(words, "-chardev", "socket,id=console,fd=%d", sockets[QEMU_CONSOLE]);
	add(words, "-serial", "chardev:console");
	add(words, "-chardev", "socket,id=port,fd=%d", sockets[QEMU_SERIAL_PORT]);
	add(words, "-device", "virtio-serial-pci,bus=pcie.0,max_ports=2");
	add(words, "-device", "virtserialport,chardev=port");
	add(words, "-fsdev",
	    "local,id=root,path=/,security_model=none,readonly=on,multidevs=remap");
	add(words, "-device", "virtio-9p-pci,bus=pcie.0,fsdev=root,mount_tag=" HOST_ROOT_TAG);
}

/* The firmware numbers the bridges' buses on from their root's, which gives WIRE_PCI_ADDRESS. */
static void
add_card(struct words *words, unsigned int port_count, const int sockets[])
{
	add(words, "-chardev", "socket,id=qtest-socket,fd=%d", sockets[QEMU_QTEST]);
	add(words, "-object", "qtest,id=qtest,chardev=qtest-socket,log=none");
	add(words, "-device", "pxb-pcie,id=slots,bus=pcie.0,bus_nr=%d", WIRE_FIRST_PCI_BUS - 1);
	for (unsigned int port = 0; port < port_count; port++) {
		add(words, "-device",
		    "pci-bridge,id=slot%u,bus=slots,addr=%x,chassis_nr=%u,shpc=off", port, port,
		    port + 1);
		add(words, "-device", "x-pci-proxy-dev,id=hca%u,bus=slot%u,addr=0,fd=%d", port,
		    port, sockets[QEMU_FUNCTION + port]);
	}
}

static void
add_kernel(struct words *words, const struct options *options, const struct image *image,
	   int initramfs_fd)
{
	add(words, "-kernel", "%s", image->kernel);
	add(words, "-initrd", "/proc/self/fd/%d", initramfs_fd);
	add(words, "-append",
	    KERNEL_REPORTS " " KERNEL_TIME " " KERNEL_SPEED " hugepages=" HUGEPAGES
			   " sysctl.kernel.hung_task_timeout_secs=%d " INIT_ENV_PORTS "=%u %s",
	    options->guest.patience + QEMU_BOOT_SECONDS, options->settings.port_count,
	    options->guest.parameters);
}

__attribute__((noreturn)) static void
become_qemu(const struct options *options, const struct image *image, int initramfs_fd,
	    const int sockets[])
{
	struct words words = {
		.count = 3,
		.word = {(char *)QEMU, (char *)"-nodefaults", (char *)"-no-user-config"}};
	unsigned int port_count = options->settings.port_count;
	sigset_t none;

	add_computer(&words);
	add_links_to_host(&words, sockets);
	add_card(&words, port_count, sockets);
	add_kernel(&words, options, image, initramfs_fd);
	for (unsigned int i = 0; i < QEMU_FUNCTION + port_count; i++)
		fcntl(sockets[i], F_SETFD, 0);
	fcntl(initramfs_fd, F_SETFD, 0);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(QEMU, words.word);
	report_error(errno, "cannot run " QEMU ": %s; install the package qemu-system-x86",
		     strerror(errno));
	_exit(EXIT_LAUNCHER_FAILED);
}

pid_t
qemu_start(const struct options *options, const struct image *image, int initramfs_fd,
	   int sockets[QEMU_SOCKETS_MAX])
{
	unsigned int count = QEMU_FUNCTION + options->settings.port_count;
	int theirs[QEMU_SOCKETS_MAX] = {0};
	pid_t parent = getpid();
	pid_t pid;

	for (unsigned int i = 0; i < count; i++) {
		int pair[2];

		if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
			return report_errno("cannot make QEMU's sockets");
		sockets[i] = pair[0];
		theirs[i] = pair[1];
	}
	pid = fork();
	if (pid < 0)
		return report_errno("cannot start a process");
	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
		if (getppid() != parent)
			_exit(EXIT_LAUNCHER_FAILED);
		become_qemu(options, image, initramfs_fd, theirs);
	}
	for (unsigned int i = 0; i < count; i++)
		close(theirs[i]);
	return pid;
}
