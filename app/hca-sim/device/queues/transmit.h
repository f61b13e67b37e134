/* SPDX-License-Identifier: BSD-3-Clause */

/* From a checked WQE to frames on the wire. */

#ifndef HCA_SIM_TRANSMIT_H
#define HCA_SIM_TRANSMIT_H

#include "device/port.h"
#include "device/queues/wqe.h"

/* The WQE has passed wqe_parse(), and its pointers are translated. */
void transmit_wqe(struct port *port, const struct wqe *wqe);

#endif /* HCA_SIM_TRANSMIT_H */
