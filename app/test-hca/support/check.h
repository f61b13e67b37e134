/* SPDX-License-Identifier: BSD-3-Clause */

/* What every C test includes: cmocka, the headers that must precede it, and TEST_SUITE(). */

#ifndef TEST_CHECK_H
#define TEST_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "suite.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif /* TEST_CHECK_H */
