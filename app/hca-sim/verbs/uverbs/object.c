/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include "verbs/uverbs/object.h"

static struct table objects;

void *
object_create(struct context *context, enum object_type type, size_t size, uint32_t max_parents)
{
	/* The list of parents follows the object, whose own pointers make its size aligned. */
	struct object *object = calloc(1, size + max_parents * sizeof(struct object *));
	int handle;

	if (object == NULL)
		return NULL;
	handle = table_add(&objects, object);
	if (handle < 0) {
		free(object);
		return NULL;
	}
	object->context = context;
	object->type = type;
	object->handle = handle;
	object->parents = (struct object **)((uint8_t *)object + size);
	return object;
}

void
object_use(struct object *object, struct object *parent)
{
	object->parents[object->parent_count++] = parent;
	parent->users++;
}

void *
object_find(const struct context *context, enum object_type type, uint32_t handle)
{
	struct object *object = table_get(&objects, handle);

	return object != NULL && object->context == context && object->type == type ? object : NULL;
}

void
object_free(struct object *object)
{
	if (object->release != NULL)
		object->release(object);
	for (uint32_t i = 0; i < object->parent_count; i++)
		object->parents[i]->users--;
	table_remove(&objects, object->handle);
	free(object);
}

int
object_destroy(const struct context *context, enum object_type type, uint32_t handle)
{
	struct object *object = object_find(context, type, handle);
	int ret;

	if (object == NULL)
		return -EINVAL;
	if (object->users != 0)
		return -EBUSY;
	ret = object->retire != NULL ? object->retire(object) : 0;
	if (ret == 0)
		object_free(object);
	return ret;
}

static bool
destroy_unused(const struct context *context)
{
	bool destroyed = false;

	for (int type = OBJECT_TYPES - 1; type >= 0; type--) {
		for (uint32_t handle = 0; handle < objects.used; handle++) {
			const struct object *object = object_find(context, type, handle);

			if (object != NULL && object_is_unused(object))
				destroyed |= object_destroy(context, type, handle) == 0;
		}
	}
	return destroyed;
}

static void
leave_to_firmware(struct object *object)
{
	report("error", "the firmware keeps object %#x of a closed context", object_number(object));
	object->backing = NULL;
	object->retire = NULL;
}

/* Only the firmware knows how DevX objects depend on each other, so this tries as Linux does. */
void
objects_destroy_all(const struct context *context)
{
	while (destroy_unused(context))
		;
	objects_visit(context, leave_to_firmware);
	destroy_unused(context);
}

void *
objects_search(enum object_type type, bool (*matches)(const void *object, const void *wanted),
	       const void *wanted)
{
	for (uint32_t handle = 0; handle < objects.used; handle++) {
		struct object *object = table_get(&objects, handle);

		if (object != NULL && object->type == type && matches(object, wanted))
			return object;
	}
	return NULL;
}

void
objects_visit(const struct context *context, void (*visit)(struct object *object))
{
	for (uint32_t handle = 0; handle < objects.used; handle++) {
		struct object *object = table_get(&objects, handle);

		if (object != NULL && object->context == context)
			visit(object);
	}
}

uint32_t
objects_count(void)
{
	uint32_t count = 0;

	for (uint32_t handle = 0; handle < objects.used; handle++)
		count += table_get(&objects, handle) != NULL;
	return count;
}
