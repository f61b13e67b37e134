# SPDX-License-Identifier: BSD-3-Clause

executable('verbs-calls', 'device.c', 'devx.c', 'ethernet.c', 'main.c', 'rdma.c',
        dependencies: [connection_dep, libmlx5_dep])
