# SPDX-License-Identifier: BSD-3-Clause

sim_firmware_sources += files('addresses.c', 'qp.c', 'qp_states.c', 'srq.c')
