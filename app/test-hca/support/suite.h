/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One test program holds several suites, and its first argument chooses one. Each suite thus runs
 * in a process of its own, which it needs: EAL starts only once, and some faults never heal.
 */

#ifndef TEST_SUITE_H
#define TEST_SUITE_H

struct suite {
	const char *name;
	int (*run)(int argc, char **argv);
	struct suite *next;
};

void suite_register(struct suite *suite);

/*
 * Begins the function that is a suite's main(). Its argv[0] is the suite's name, and the program's
 * later arguments follow.
 */
#define TEST_SUITE(name)                                              \
	static int run_suite(int argc, char **argv);                  \
	static __attribute__((constructor)) void register_suite(void) \
	{                                                             \
		static struct suite suite = {#name, run_suite, NULL}; \
		suite_register(&suite);                               \
	}                                                             \
	static int run_suite(int argc __attribute__((unused)), char **argv __attribute__((unused)))

#endif /* TEST_SUITE_H */
