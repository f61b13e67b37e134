# SPDX-License-Identifier: BSD-3-Clause

sim_firmware_sources = files('command.c', 'dispatch.c', 'object.c')

subdir('core')
subdir('queues')
subdir('flow')
subdir('rdma')

sim_library_sources += sim_firmware_sources
