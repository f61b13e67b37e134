# SPDX-License-Identifier: BSD-3-Clause

# The command line, and the server that answers the programs.
launcher_sources = files('control.c', 'faults.c', 'main.c', 'options.c', 'report.c', 'server.c')
# What Linux shows of an adapter: its netdevs, addresses and sysfs tree.
launcher_sources += files('linux/addresses.c', 'linux/eswitch.c', 'linux/kernel.c',
        'linux/neighbours.c', 'linux/netdev.c', 'linux/netlink.c', 'linux/sysfs.c')
# The user's command, and the surroundings in which it runs.
launcher_sources += files('process/command.c', 'process/environment.c', 'process/folder.c',
        'process/join.c', 'process/namespace.c')
# The host's side of a guest. Its init speaks the same protocol, and supervises in the same way.
guest_protocol_sources = files('guest/hub.c', 'guest/message.c', 'guest/streams.c')
launcher_sources += guest_protocol_sources + files('guest/calls.c', 'guest/client.c',
        'guest/console.c', 'guest/guest.c', 'guest/image.c', 'guest/initramfs.c',
        'guest/machine.c', 'guest/qemu.c')
guest_init_sources = guest_protocol_sources + files('guest/init/main.c', 'guest/init/modules.c',
        'guest/init/ports.c', 'guest/init/root.c', 'guest/init/session.c', 'process/command.c',
        'report.c')
guest_library_sources = files('guest/library.c', 'guest/message.c')
launcher_deps = [threads_dep, dependency('libmnl'), dependency('libpcap')]

# For their unit test.
sim_addresses_sources = files('linux/addresses.c', 'linux/netlink.c', '../wire/gids.c')
