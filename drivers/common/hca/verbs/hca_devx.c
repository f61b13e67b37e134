/* SPDX-License-Identifier: BSD-3-Clause */

#include "hca_log.h"
#include "verbs/hca_device.h"
#include "verbs/hca_devx.h"
#include "verbs/hca_verbs.h"

#define QUERY_HCA_CAP 0x100
#define CAP_CURRENT 1u

#define HEAD_SIZE 16
#define OUT_STATUS HCA_IFC(0x0, 0x8)
#define OUT_SYNDROME HCA_IFC(0x20, 0x20)
#define OUT_NUMBER HCA_IFC(0x48, 0x18)
/* The lowest bit of flow_counter_bulk_alloc. */
#define COUNTER_BULK_128 HCA_IFC(0x317, 0x1)

enum {
	STATUS_EXCEEDS_LIMIT = 0x08,
	STATUS_NO_RESOURCES = 0x0f,
};

int
hca_devx_error(const void *out, const char *what)
{
	const uint32_t status = hca_ifc_get(out, OUT_STATUS);
	const bool full = status == STATUS_EXCEEDS_LIMIT || status == STATUS_NO_RESOURCES;

	if (status == 0)
		return hca_verbs_error(what);
	HCA_LOG(ERR, "cannot %s: the firmware answers with status %#x and syndrome %#x; %s", what,
		status, hca_ifc_get(out, OUT_SYNDROME),
		full ? "it has no room, so use fewer rules or queues" : "try a newer firmware");
	return full ? -ENOSPC : -EINVAL;
}

static int
query_page(const struct hca_device *device, enum hca_cap_page type,
	   uint8_t out[HEAD_SIZE + HCA_CAP_PAGE_SIZE])
{
	uint8_t in[HEAD_SIZE] = {0};

	hca_ifc_set(in, HCA_IFC_OPCODE, QUERY_HCA_CAP);
	hca_ifc_set(in, HCA_IFC_OP_MOD, (uint32_t)type << 1 | CAP_CURRENT);
	return mlx5dv_devx_general_cmd(device->context, in, sizeof(in), out,
				       HEAD_SIZE + HCA_CAP_PAGE_SIZE);
}

/* libmlx5 has asked for DevX as it opened the context, and does not say whether it got it. */
int
hca_devx_probe(struct hca_device *device)
{
	uint8_t out[HEAD_SIZE + HCA_CAP_PAGE_SIZE] = {0};
	const int ret = query_page(device, HCA_CAP_GENERAL, out);

	device->caps.devx = ret == 0;
	device->caps.counter_bulks = ret == 0 && hca_ifc_get(out + HEAD_SIZE, COUNTER_BULK_128);
	/* A context without DevX gives EINVAL, and a kernel without it any of the others. */
	if (ret == 0 || ret == EINVAL || ret == EOPNOTSUPP || ret == EPROTONOSUPPORT ||
	    ret == ENOTTY || ret == ENOSYS)
		return 0;
	return hca_devx_error(out, "query the adapter's capabilities");
}

int
hca_devx_query_caps(const struct hca_device *device, enum hca_cap_page type,
		    uint8_t page[HCA_CAP_PAGE_SIZE])
{
	uint8_t out[HEAD_SIZE + HCA_CAP_PAGE_SIZE] = {0};

	if (query_page(device, type, out) != 0)
		return hca_devx_error(out, "query the adapter's capabilities");
	memcpy(page, out + HEAD_SIZE, HCA_CAP_PAGE_SIZE);
	return 0;
}

int
hca_devx_create(const struct hca_device *device, const void *in, size_t in_size,
		struct mlx5dv_devx_obj **object, uint32_t *number, const char *what)
{
	uint8_t out[HEAD_SIZE] = {0};

	*object = mlx5dv_devx_obj_create(device->context, in, in_size, out, sizeof(out));
	if (*object == NULL)
		return hca_devx_error(out, what);
	if (number != NULL)
		*number = hca_ifc_get(out, OUT_NUMBER);
	return 0;
}

int
hca_devx_modify(struct mlx5dv_devx_obj *object, const void *in, size_t in_size, const char *what)
{
	uint8_t out[HEAD_SIZE] = {0};

	if (mlx5dv_devx_obj_modify(object, in, in_size, out, sizeof(out)) != 0)
		return hca_devx_error(out, what);
	return 0;
}

int
hca_devx_destroy(void *object, bool force)
{
	struct mlx5dv_devx_obj *devx = object;

	return HCA_DESTROY_OR_KEEP(mlx5dv_devx_obj_destroy, devx, force);
}
