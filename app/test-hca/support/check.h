/* SPDX-License-Identifier: BSD-3-Clause */

/* cmocka, after the headers that it needs first. */

#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif /* TEST_CHECK_H */
