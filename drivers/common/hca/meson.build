# SPDX-License-Identifier: BSD-3-Clause

hca_common_includes = include_directories('.')
hca_common_sources = files(
        'hca_log.c',
        'hw/hca_decode.c',
        'linux/hca_ethtool.c',
        'linux/hca_netdev.c',
        'linux/hca_sysfs.c',
        'memory/hca_lkey_cache.c',
        'memory/hca_memory.c',
        'memory/hca_memory_follow.c',
        'verbs/hca_context.c',
        'verbs/hca_counter.c',
        'verbs/hca_cq.c',
        'verbs/hca_device.c',
        'verbs/hca_devx.c',
        'verbs/hca_find.c',
        'verbs/hca_fte.c',
        'verbs/hca_leftover.c',
        'verbs/hca_mr.c',
        'verbs/hca_path.c',
        'verbs/hca_qp.c',
        'verbs/hca_rkey.c',
        'verbs/hca_rq.c',
        'verbs/hca_rqt.c',
        'verbs/hca_sq.c',
        'verbs/hca_verbs.c',
)
