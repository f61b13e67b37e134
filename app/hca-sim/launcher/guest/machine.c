/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/guest/calls.h"
#include "launcher/guest/console.h"
#include "launcher/guest/hub.h"
#include "launcher/guest/machine.h"
#include "launcher/guest/qemu.h"
#include "launcher/process/command.h"
#include "launcher/report.h"
#include "pci/card.h"

enum work {
	/* The console comes first: a warning is reported before the end of its command is. */
	WORK_CONSOLE,
	WORK_HUB,
	WORK_CALLS,
	WORK_LISTENER,
	WORK_STOP,
	WORK_CLOCK,
	WORK_SIGNALS,
	WORK_COUNT,
};

enum phase {
	PHASE_BOOTING,
	PHASE_RUNNING,
	PHASE_STOPPING,
	PHASE_SHUT_DOWN,
	PHASE_INTERRUPTED,
	PHASE_FAILED, /* the reason has been printed */
};

static struct {
	const struct machine_parts *parts;
	struct pollfd work[WORK_COUNT];
	enum phase phase;
	pid_t qemu; /* 0 once reaped */
	int qemu_status;
	/* Ticks are counted, because the time in which the host was suspended is not silence. */
	int silent_seconds;
} machine;

static void
watch(enum work work, int fd)
{
	machine.work[work] = (struct pollfd){.fd = fd, .events = POLLIN};
}

static void
end_qemu(enum phase phase)
{
	machine.phase = phase;
	kill(machine.qemu, SIGKILL);
	watch(WORK_HUB, -1);
}

static void
receive_from_guest(enum message_type type)
{
	machine.silent_seconds = 0;
	if (type == MESSAGE_HEARTBEAT && machine.phase == PHASE_BOOTING) {
		machine.phase = PHASE_RUNNING;
		card_start_faults();
		hub_add(machine.parts->command_fd);
		watch(WORK_LISTENER, machine.parts->listen_fd);
	} else if (type == MESSAGE_SHUT_DOWN && machine.phase == PHASE_STOPPING) {
		end_qemu(PHASE_SHUT_DOWN);
	}
}

static void
serve_console(void)
{
	if (!console_read(machine.work[WORK_CONSOLE].fd))
		watch(WORK_CONSOLE, -1);
}

static void
serve_hub(void)
{
	int ret = hub_serve();

	if (ret == -EPROTO) {
		report_error(0, "a program in the guest wrote to hca-sim's serial port");
		end_qemu(PHASE_FAILED);
	}
	if (ret < 0)
		watch(WORK_HUB, -1);
}

static void
serve_listener(void)
{
	int fd = accept4(machine.parts->listen_fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0)
		hub_add(fd);
}

static void
serve_stop(void)
{
	watch(WORK_STOP, -1);
	watch(WORK_LISTENER, -1);
	if (machine.phase == PHASE_BOOTING) {
		end_qemu(PHASE_INTERRUPTED);
	} else if (machine.phase == PHASE_RUNNING) {
		machine.phase = PHASE_STOPPING;
		card_end_faults();
		hub_tell(MESSAGE_POWER_OFF);
	}
}

static void
serve_clock(void)
{
	int patience = machine.parts->options->guest.patience;
	uint64_t ticks;

	if (machine.phase != PHASE_RUNNING)
		patience += QEMU_BOOT_SECONDS;
	if (read(machine.work[WORK_CLOCK].fd, &ticks, sizeof(ticks)) < 0 ||
	    ++machine.silent_seconds <= patience || machine.phase > PHASE_STOPPING)
		return;
	report_error(0,
		     "the guest hangs: it gave no sign of life for %d s while it %s. "
		     "If this machine is only slow, raise --patience",
		     patience,
		     machine.phase == PHASE_BOOTING   ? "booted"
		     : machine.phase == PHASE_RUNNING ? "ran the command"
						      : "shut down");
	end_qemu(PHASE_FAILED);
}

static void
serve_signals(void)
{
	struct signalfd_siginfo info;

	while (read(machine.work[WORK_SIGNALS].fd, &info, sizeof(info)) == sizeof(info)) {
		if (command_is_ending_signal((int)info.ssi_signo) &&
		    machine.phase <= PHASE_STOPPING)
			end_qemu(PHASE_INTERRUPTED);
	}
	if (waitpid(machine.qemu, &machine.qemu_status, WNOHANG) > 0)
		machine.qemu = 0;
}

static int
start_clock(void)
{
	static const struct itimerspec each_second = {.it_interval.tv_sec = 1,
						      .it_value.tv_sec = 1};
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

	if (fd < 0 || timerfd_settime(fd, 0, &each_second, NULL) < 0)
		return report_errno("cannot create a timer");
	return fd;
}

static int
start(const struct machine_parts *parts)
{
	static const struct hub_owner host = {.open = calls_open, .receive = receive_from_guest};
	int sockets[QEMU_SOCKETS_MAX];

	machine.parts = parts;
	watch(WORK_LISTENER, -1);
	watch(WORK_STOP, parts->stop_fd);
	watch(WORK_CLOCK, start_clock());
	watch(WORK_SIGNALS, command_open_signals());
	watch(WORK_CALLS, calls_create());
	if (machine.work[WORK_CALLS].fd < 0 || machine.work[WORK_CLOCK].fd < 0 ||
	    machine.work[WORK_SIGNALS].fd < 0)
		return -EIO;
	machine.qemu = qemu_start(parts->options, &parts->image, parts->initramfs_fd, sockets);
	if (machine.qemu < 0)
		return machine.qemu;
	watch(WORK_CONSOLE, sockets[QEMU_CONSOLE]);
	watch(WORK_HUB, hub_create(sockets[QEMU_SERIAL_PORT], &host));
	if (machine.work[WORK_HUB].fd < 0)
		return -EIO;
	return card_open(&sockets[QEMU_FUNCTION], sockets[QEMU_QTEST]);
}

static int
serve_until_qemu_ends(void)
{
	static void (*const serve[WORK_COUNT])(void) = {
		[WORK_CONSOLE] = serve_console, [WORK_HUB] = serve_hub,
		[WORK_CALLS] = calls_serve,	[WORK_LISTENER] = serve_listener,
		[WORK_STOP] = serve_stop,	[WORK_CLOCK] = serve_clock,
		[WORK_SIGNALS] = serve_signals,
	};

	while (machine.qemu != 0) {
		if (card_poll(machine.work, WORK_COUNT, -1) < 0)
			return report_errno("cannot wait for the guest");
		for (int work = 0; work < WORK_COUNT; work++) {
			if (machine.work[work].revents != 0)
				serve[work]();
		}
	}
	if (machine.work[WORK_CONSOLE].fd >= 0)
		serve_console();
	return 0;
}

static void
explain_early_end(void)
{
	int status = machine.qemu_status;

	if (WIFSIGNALED(status))
		report_error(0, "QEMU was ended by signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status) == 0)
		report_error(0, "the guest stopped %s",
			     machine.phase == PHASE_BOOTING ? "while it booted" : "unasked");
	else if (WEXITSTATUS(status) != EXIT_LAUNCHER_FAILED)
		report_error(0, "QEMU failed with status %d; hca-sim is tested with QEMU 7.2",
			     WEXITSTATUS(status));
}

static bool
judge(const struct card_findings *findings)
{
	const char *fault = NULL;

	if (machine.phase <= PHASE_STOPPING)
		explain_early_end();
	else if (console_complaints() > 0)
		fault = "the guest's kernel warned";
	else if (findings->leaks > 0)
		fault = "a driver leaked objects of the adapter";
	else if (findings->errors > 0)
		fault = "the card could not do its part";
	else if (machine.phase != PHASE_FAILED)
		return true;
	if (fault != NULL)
		report_error(0, "the run has failed: %s", fault);
	console_keep();
	return false;
}

bool
machine_run(const struct machine_parts *parts)
{
	struct card_findings findings;

	if (start(parts) < 0 || serve_until_qemu_ends() < 0)
		return false;
	findings = card_close();
	return judge(&findings);
}
