/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/uverbs/method.h"

struct ib_uverbs_attr *
attribute_find(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	for (uint16_t i = 0; i < header->num_attrs; i++)
		if (header->attrs[i].attr_id == id)
			return &header->attrs[i];
	return NULL;
}

const void *
attribute_input(struct ib_uverbs_ioctl_hdr *header, uint16_t id, size_t *length)
{
	const struct ib_uverbs_attr *attribute = attribute_find(header, id);

	if (attribute == NULL)
		return NULL;
	*length = attribute->len;
	/* An input of up to eight bytes is stored in the attribute, in place of its address. */
	return attribute->len <= sizeof(attribute->data) ? &attribute->data
							 : user_pointer(attribute->data);
}

void *
attribute_output(struct ib_uverbs_ioctl_hdr *header, uint16_t id, size_t *length)
{
	struct ib_uverbs_attr *attribute = attribute_find(header, id);

	if (attribute == NULL)
		return NULL;
	attribute->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	*length = attribute->len;
	return user_pointer(attribute->data);
}

void
attribute_answer(struct ib_uverbs_ioctl_hdr *header, uint16_t id, const void *value, size_t size)
{
	size_t length = 0;
	void *buffer = attribute_output(header, id, &length);

	if (buffer != NULL) {
		memset(buffer, 0, length);
		memcpy(buffer, value, MIN(size, length));
	}
}

uint64_t
attribute_constant(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = attribute_find(header, id);

	return attribute != NULL ? attribute->data : 0;
}

uint32_t
attribute_constant32(struct ib_uverbs_ioctl_hdr *header, uint16_t id)
{
	const struct ib_uverbs_attr *attribute = attribute_find(header, id);
	uint32_t value;

	if (attribute == NULL || attribute->len != sizeof(value))
		return (uint32_t)attribute_constant(header, id);
	memcpy(&value, &attribute->data, sizeof(value));
	return value;
}

void *
attribute_object(const struct context *context, struct ib_uverbs_ioctl_hdr *header, uint16_t id,
		 enum object_type type)
{
	const struct ib_uverbs_attr *handle = attribute_find(header, id);

	return handle != NULL ? object_find(context, type, (uint32_t)handle->data) : NULL;
}

int
attribute_destroy(const struct context *context, struct ib_uverbs_ioctl_hdr *header, uint16_t id,
		  enum object_type type)
{
	const struct ib_uverbs_attr *handle = attribute_find(header, id);

	return handle != NULL ? object_destroy(context, type, (uint32_t)handle->data) : -EINVAL;
}
