# SPDX-License-Identifier: BSD-3-Clause

hca_common_includes = include_directories('.')
hca_common_sources = files(
        'hw/hca_decode.c',
        'verbs/hca_device.c',
        'linux/hca_ethtool.c',
        'verbs/hca_find.c',
        'memory/hca_memory.c',
        'memory/hca_memory_follow.c',
        'linux/hca_netdev.c',
        'verbs/hca_rkey.c',
        'verbs/hca_path.c',
        'verbs/hca_qp.c',
        'verbs/hca_sq.c',
        'verbs/hca_fte.c',
)
