/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs each case in each mode, and prints the report. */

#include <string.h>
#include <sys/utsname.h>

#include <rte_string_fns.h>
#include <rte_vect.h>
#include <rte_version.h>

#include "tool/adapter.h"
#include "selftest.h"

#define MAX_CASES 64

enum verdict {
	NOT_RUN,
	PASS,
	SKIP,
	FAILURE,
	VERDICTS
};

struct mode {
	const char *name, *args;
	bool portable;
};

static const struct mode modes[] = {
	{"pointers", "save_bus=0,compress=1", false},
	{"pointers-uncompressed", "save_bus=0,compress=0", false},
	{"save-bus", "save_bus=1,compress=1", false},
	{"save-bus-uncompressed", "save_bus=1,compress=0", false},
	{"portable", "save_bus=0,compress=1", true},
};

struct outcome {
	enum verdict verdict;
	char text[TEXT_LEN];
};

struct mode_report {
	/* The burst modes, as the first case found them. */
	struct rte_eth_burst_mode rx, tx;
	unsigned int counts[VERDICTS];
	struct outcome outcomes[MAX_CASES];
};

static const char *only_case, *only_mode;
static struct bed bed = {.timeout_s = 5};
static const struct test_case *cases[MAX_CASES];
static unsigned int case_count;
static struct mode_report reports[RTE_DIM(modes)];

static bool
is_chosen(const char *name, const char *only)
{
	return only == NULL || strcmp(name, only) == 0;
}

static int
choose(void)
{
	static const struct test_case *const tables[] = {offload_cases, steering_cases,
							 queue_cases};
	char case_names[4 * TEXT_LEN] = "", mode_names[TEXT_LEN] = "";
	bool any_mode = false;

	for (size_t i = 0; i < RTE_DIM(tables); i++)
		for (const struct test_case *next = tables[i]; next->name != NULL; next++) {
			rte_strlcat(case_names, " ", sizeof(case_names));
			rte_strlcat(case_names, next->name, sizeof(case_names));
			RTE_VERIFY(case_count < MAX_CASES);
			if (is_chosen(next->name, only_case))
				cases[case_count++] = next;
		}
	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		rte_strlcat(mode_names, " ", sizeof(mode_names));
		rte_strlcat(mode_names, modes[i].name, sizeof(mode_names));
		any_mode |= is_chosen(modes[i].name, only_mode);
	}
	if (case_count == 0)
		return fail(EINVAL, "--case takes one of:%s", case_names);
	return any_mode ? 0 : fail(EINVAL, "--mode takes one of:%s", mode_names);
}

static int
run_started(const struct test_case *test, struct mode_report *report)
{
	int ret;

	if (report->rx.info[0] == '\0') {
		rte_eth_rx_burst_mode_get(bed.pair.receiver, 0, &report->rx);
		rte_eth_tx_burst_mode_get(bed.pair.sender, 0, &report->tx);
	}
	ret = test->run(&bed);
	if (ret != 0)
		return ret;
	/* A duplicate, or a frame that should have been dropped, would come before this one. */
	bed_add(&bed, udp_shape(64));
	TRY(bed_exchange(&bed));
	return bed_poll(&bed);
}

static void
judge(struct outcome *outcome, int ret)
{
	if (ret < 0)
		outcome->verdict = FAILURE;
	else
		outcome->verdict = ret == SKIPPED ? SKIP : PASS;
	rte_strlcpy(outcome->text, ret < 0 ? last_failure() : bed.note, sizeof(outcome->text));
}

/* Fails only if no later case could work. */
static int
run_case(unsigned int index, const struct mode *mode, struct mode_report *report)
{
	struct outcome *outcome = &report->outcomes[index];
	int ret = bed_probe(&bed, mode->args), stopped = ret;
	bool hopeless = ret < 0;

	bed.note[0] = '\0';
	if (ret == 0)
		ret = bed_start(&bed, &cases[index]->setup);
	/* The first case is the one to find that the cable is missing. */
	hopeless |= index == 0 && (ret == -ENOLINK || ret == -ENETDOWN);
	if (ret == 0)
		ret = run_started(cases[index], report);
	judge(outcome, ret);
	if (stopped == 0)
		stopped = bed_stop(&bed);
	if (stopped < 0 && ret >= 0)
		judge(outcome, stopped);
	report->counts[outcome->verdict]++;
	return hopeless || stopped < 0 ? -EIO : 0;
}

static int
run_modes(void)
{
	uint16_t widest = rte_vect_get_max_simd_bitwidth();

	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		const struct mode *mode = &modes[i];

		if (!is_chosen(mode->name, only_mode))
			continue;
		/*
		 * This call fails after --force-max-simd-bitwidth. That is harmless: the report
		 * names what ran.
		 */
		rte_vect_set_max_simd_bitwidth(mode->portable ? RTE_VECT_SIMD_DISABLED : widest);
		fprintf(stderr, "test-hca: testing the mode %s\n", mode->name);
		for (unsigned int index = 0; index < case_count; index++)
			TRY(run_case(index, mode, &reports[i]));
	}
	return 0;
}

static void
print_machine(void)
{
	const struct adapters *all = adapters_get();
	struct utsname system = {0};

	uname(&system);
	printf("test-hca %s selftest, %s\n", TEST_HCA_VERSION,
	       all->simulated ? "on the software adapter, not on a card" : "on a card");
	printf("%s, Linux %s, %s, %s\n", rte_version(), system.release, system.machine,
	       rte_eal_has_hugepages() ? "hugepages" : "no hugepages");
	for (unsigned int i = 0; i < all->count; i++)
		adapter_print(&all->adapter[i]);
	printf("From %s,%s to %s,%s\n\n", bed.devices[0].name, bed.devices[0].args,
	       bed.devices[1].name, bed.devices[1].args);
}

/* One line for each verdict: the words of the first mode that had it, and the modes that failed. */
static void
print_case(unsigned int index, enum verdict verdict)
{
	static const char *const words[VERDICTS] = {"", "note", "skip", "FAIL"};
	const char *text = NULL;

	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		const struct outcome *outcome = &reports[i].outcomes[index];

		if (outcome->verdict != verdict || outcome->text[0] == '\0')
			continue;
		if (text == NULL) {
			text = outcome->text;
			printf("%s %s", words[verdict], cases[index]->name);
		}
		if (verdict == FAILURE)
			printf(" [%s]", modes[i].name);
	}
	if (text != NULL)
		printf(": %s\n", text);
}

/* Returns the number of failures. */
static unsigned int
print_report(bool finished)
{
	unsigned int failures = 0;

	print_machine();
	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		const struct mode_report *report = &reports[i];

		if (report->outcomes[0].verdict == NOT_RUN)
			continue;
		printf("%-21s %2u passed, %u skipped, %u failed (Rx: %s; Tx: %s)\n", modes[i].name,
		       report->counts[PASS], report->counts[SKIP], report->counts[FAILURE],
		       report->rx.info, report->tx.info);
		failures += report->counts[FAILURE];
	}
	for (enum verdict verdict = PASS; verdict <= FAILURE; verdict++)
		for (unsigned int index = 0; index < case_count; index++)
			print_case(index, verdict);
	printf("\nResult: %s%s\n", failures == 0 ? "passed" : "FAILED",
	       finished ? "" : ", and stopped early");
	return failures;
}

static int
selftest_run(void)
{
	struct dice dice = {0};
	int ret, closed;

	TRY(choose());
	TRY(bed_find_devices(&bed));
	/* The report gives the links as they were at the start. */
	adapters_get();
	for (size_t i = 0; i < RTE_DIM(bed.key); i++)
		bed.key[i] = dice_roll(&dice);
	bed.maker.pools = &bed.pools;
	ret = pools_create(&bed.pools, "selftest");
	if (ret == 0 && print_report(run_modes() == 0) != 0)
		ret = -EIO;
	closed = bed_close(&bed);
	pools_free(&bed.pools);
	return ret < 0 ? ret : closed;
}

static const struct command_option selftest_options[] = {
	{"case", "run only this case", .text = &only_case},
	{"mode", "run only in this mode", .text = &only_mode},
	{"timeout", "seconds to wait for a link, a frame or a counter", .number = &bed.timeout_s,
	 .min = 1, .max = 3600},
	{0},
};

const struct command selftest_command = {
	.name = "selftest",
	.summary = "check every offload and burst mode on two cabled ports, and print a report",
	.options = selftest_options,
	.run = selftest_run,
};
