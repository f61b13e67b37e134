/* SPDX-License-Identifier: BSD-3-Clause */

/* DevX, through which the kernel passes commands on to the firmware. */

#ifndef HCA_DEVX_H
#define HCA_DEVX_H

#include <stdbool.h>
#include <stddef.h>

#include "hw/hca_ifc.h"

#define HCA_CAP_PAGE_SIZE 4096

enum hca_cap_page {
	HCA_CAP_GENERAL = 0x0,	  /* cmd_hca_cap */
	HCA_CAP_ETHERNET = 0x1,	  /* per_protocol_networking_offload_caps */
	HCA_CAP_FLOW_TABLE = 0x7, /* flow_table_nic_cap */
};

struct hca_device;
struct mlx5dv_devx_obj;

/* Sets caps.devx. A kernel or a firmware without DevX is no failure. */
int hca_devx_probe(struct hca_device *device);

/* The rest log a failure as "cannot <what>", with its cause, and return negative errno. */
int hca_devx_query_caps(const struct hca_device *device, enum hca_cap_page type,
			uint8_t page[HCA_CAP_PAGE_SIZE]);
/* The number, which may be NULL, gets the 24 bits in which most commands name their new object. */
int hca_devx_create(const struct hca_device *device, const void *in, size_t in_size,
		    struct mlx5dv_devx_obj **object, uint32_t *number, const char *what);
int hca_devx_modify(struct mlx5dv_devx_obj *object, const void *in, size_t in_size,
		    const char *what);
/* For other calls of mlx5dv_devx_*(), which have set errno and this output. */
int hca_devx_error(const void *out, const char *what);
/* An hca_destructor for any DevX object. */
int hca_devx_destroy(void *object, bool force);

#endif /* HCA_DEVX_H */
