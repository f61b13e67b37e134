# SPDX-License-Identifier: BSD-3-Clause

# The command line, and the server that answers the programs.
launcher_sources = files('control.c', 'faults.c', 'main.c', 'options.c', 'report.c', 'server.c')
# What Linux shows of an adapter: its netdevs, addresses and sysfs tree.
launcher_sources += files('linux/addresses.c', 'linux/eswitch.c', 'linux/kernel.c',
        'linux/neighbours.c', 'linux/netdev.c', 'linux/netlink.c', 'linux/sysfs.c')
# The user's command, and the surroundings in which it runs.
launcher_sources += files('process/command.c', 'process/environment.c', 'process/folder.c',
        'process/join.c', 'process/namespace.c')
launcher_deps = [threads_dep, dependency('libmnl'), dependency('libpcap')]

# For their unit test.
sim_addresses_sources = files('linux/addresses.c', 'linux/netlink.c', '../wire/gids.c')
