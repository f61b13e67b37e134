/* SPDX-License-Identifier: BSD-3-Clause */

/* Hands requests to the commands, and converts between JSON and C. */

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol.h"

#define MAX_COMMANDS 256

static const char hex_digits[] = "0123456789abcdef";

void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count > 0 ? count : 1, size);

	if (memory == NULL)
		err(EXIT_FAILURE, "calloc");
	return memory;
}

void
unpack(json_t *args, const char *format, ...)
{
	json_error_t error;
	va_list values;
	int ret;

	va_start(values, format);
	ret = json_vunpack_ex(args, &error, JSON_STRICT, format, values);
	va_end(values);
	if (ret != 0)
		errx(EXIT_FAILURE, "bad arguments: %s", error.text);
}

void
answer(json_t *reply, const char *format, ...)
{
	json_error_t error;
	json_t *fields;
	va_list values;

	va_start(values, format);
	fields = json_vpack_ex(&error, 0, format, values);
	va_end(values);
	if (fields == NULL)
		errx(EXIT_FAILURE, "bad reply: %s", error.text);
	json_object_update_new(reply, fields);
}

static unsigned int
hex_value(char digit)
{
	const char *found = strchr(hex_digits, digit);

	if (found == NULL)
		errx(EXIT_FAILURE, "'%c' is no hexadecimal digit", digit);
	return found - hex_digits;
}

void
bytes_into(const char *hex, void *place, size_t size)
{
	if (strlen(hex) / 2 != size)
		errx(EXIT_FAILURE, "'%s' is not %zu bytes long", hex, size);
	for (size_t i = 0; i < size; i++)
		((uint8_t *)place)[i] = hex_value(hex[2 * i]) << 4 | hex_value(hex[2 * i + 1]);
}

struct bytes
bytes_from_hex(const char *hex)
{
	struct bytes bytes = {.length = strlen(hex) / 2};

	bytes.data = allocate(bytes.length, 1);
	bytes_into(hex, bytes.data, bytes.length);
	return bytes;
}

json_t *
bytes_to_hex(const uint8_t *data, size_t length)
{
	char *hex = allocate(length, 2);
	json_t *string;

	for (size_t i = 0; i < length; i++) {
		hex[2 * i] = hex_digits[data[i] >> 4];
		hex[2 * i + 1] = hex_digits[data[i] & 0xf];
	}
	string = json_stringn_nocheck(hex, 2 * length);
	free(hex);
	return string;
}

static const struct command *commands[MAX_COMMANDS];
static size_t command_count;

void
agent_register(const struct command *table, size_t count)
{
	if (command_count + count > MAX_COMMANDS)
		errx(EXIT_FAILURE, "too many commands");
	for (size_t i = 0; i < count; i++)
		commands[command_count++] = &table[i];
}

static const struct command *
find_command(const char *name)
{
	for (size_t i = 0; i < command_count; i++)
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	errx(EXIT_FAILURE, "no command '%s'", name);
}

static void
serve(char *request, FILE *replies)
{
	const struct command *command = find_command(strsep(&request, " \n"));
	json_error_t error;
	json_t *args = json_loads(request != NULL && *request != '\0' ? request : "{}", 0, &error);
	json_t *reply = json_object();

	if (args == NULL)
		errx(EXIT_FAILURE, "%s: %s", command->name, error.text);
	answer(reply, "{si}", "rc", command->run(args, reply));
	if (json_dumpf(reply, replies, JSON_COMPACT) != 0 || fputc('\n', replies) == EOF ||
	    fflush(replies) != 0)
		err(EXIT_FAILURE, "cannot reply");
	json_decref(reply);
	json_decref(args);
}

FILE *
open_replies(void)
{
	FILE *replies = fdopen(dup(STDOUT_FILENO), "w");

	if (replies == NULL || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		err(EXIT_FAILURE, "cannot set up standard output");
	return replies;
}

void
serve_requests(FILE *replies)
{
	char *line = NULL;
	size_t capacity = 0;

	while (getline(&line, &capacity, stdin) > 0)
		serve(line, replies);
	free(line);
}
