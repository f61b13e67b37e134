# SPDX-License-Identifier: BSD-3-Clause

launcher_sources = files('addresses.c', 'command.c', 'control.c', 'environment.c', 'eswitch.c',
        'faults.c', 'folder.c', 'join.c', 'kernel.c', 'main.c', 'namespace.c', 'neighbours.c',
        'netdev.c', 'netlink.c', 'options.c', 'report.c', 'server.c', 'sysfs.c')
launcher_deps = [threads_dep, dependency('libmnl'), dependency('libpcap')]

# For their unit test.
sim_addresses_sources = files('addresses.c', 'netlink.c', '../wire/gids.c')
