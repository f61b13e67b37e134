# SPDX-License-Identifier: BSD-3-Clause

sim_firmware_sources += files('actions.c', 'counter.c', 'entry.c', 'modify_header.c', 'table.c')
