# SPDX-License-Identifier: BSD-3-Clause

hca_common_includes = include_directories('.')
hca_common_sources = files(
        'hca_decode.c',
        'hca_device.c',
        'hca_ethtool.c',
        'hca_find.c',
        'hca_memory.c',
        'hca_memory_follow.c',
        'hca_netdev.c',
        'hca_rdma_memory.c',
        'hca_rdma_path.c',
        'hca_rdma_queue.c',
        'hca_ring.c',
        'hca_steering.c',
)
