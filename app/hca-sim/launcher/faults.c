/* SPDX-License-Identifier: BSD-3-Clause */

/* Faults from the command line: --seed, --hostile, --fault and --control PID fault. */

#include <errno.h>
#include <string.h>

#include "launcher/faults.h"
#include "launcher/launcher.h"
#include "launcher/report.h"
#include "pci/card.h"

#define NS_PER_SECOND 1000000000ULL
#define COUNTS_BEFORE_WRAP 16ULL
#define SECONDS_BEFORE_WRAP 2

static int
refuse(int ret, const char *text, const char *message)
{
	return report_error(-ret, "fault '%.60s': %s", text, message);
}

static int
parse(const struct wire_settings *settings, const char *text, struct inject_spec *spec)
{
	char message[INJECT_MESSAGE_SIZE];
	int ret = inject_parse(text, settings->port_count, spec, message);

	if (ret < 0)
		return refuse(ret, text, message);
	if (settings->guest && card_unsupported_fault(spec) != NULL)
		return refuse(-EINVAL, text, card_unsupported_fault(spec));
	return 0;
}

static int
arm(struct wire_shared *shared, const char *text)
{
	struct inject_spec spec;
	int ret = parse(&shared->adapter.settings, text, &spec);

	if (ret < 0)
		return ret;
	/* No program has the device open yet, so `die` waits for the first command. */
	if (spec.kind == INJECT_DIE && spec.occasions == 0)
		spec.occasions = 1U << INJECT_AT_COMMAND;
	/* These would keep a guest from booting, so they wait for its command. */
	if (shared->adapter.settings.guest && spec.occasions == 0 &&
	    (spec.kind == INJECT_UNPLUG || spec.kind == INJECT_STALL || spec.kind == INJECT_LATE))
		spec.occasions = 1U << INJECT_AT_ROUND;
	/* This cannot run out of slots, as the options hold no more faults than a plan. */
	return inject_add(&shared->plan, &spec);
}

static void
start_short_of_wraps(struct wire_settings *settings)
{
	settings->counter_offset = -COUNTS_BEFORE_WRAP;
	settings->clock_offset = -(wire_now_ns() + SECONDS_BEFORE_WRAP * NS_PER_SECOND);
}

int
faults_arm(const struct options *options, struct wire_shared *shared)
{
	int ret = 0;

	shared->plan.seed = options->seed;
	shared->plan.paused = shared->adapter.settings.guest;
	if (options->hostile) {
		start_short_of_wraps(&shared->adapter.settings);
		ret = arm(shared, "hostile");
	}
	for (unsigned int i = 0; ret == 0 && i < options->fault_count; i++)
		ret = arm(shared, options->faults[i]);
	return ret;
}

int
faults_send(const struct wire_adapter *adapter, const char *text)
{
	char message[INJECT_MESSAGE_SIZE];
	struct inject_spec spec;
	int ret = parse(&adapter->settings, text, &spec);

	if (ret < 0)
		return ret;
	ret = inject_add_text(wire_plan(), text, adapter->settings.port_count, &spec, message);
	if (ret < 0)
		return refuse(ret, text, message);
	ret = wire_carry_out_plan();
	return ret < 0 ? refuse(ret, text, strerror(-ret)) : 0;
}
