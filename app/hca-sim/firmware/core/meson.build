# SPDX-License-Identifier: BSD-3-Clause

sim_firmware_sources += files('capabilities.c', 'counters.c', 'domains.c', 'life_cycle.c', 'pages.c',
        'registers.c', 'user_registers.c', 'vport.c', 'vxlan.c')
