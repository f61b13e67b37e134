# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files('addresses.c', 'counters.c', 'ethtool.c', 'hooks.c', 'netdev.c')
