# SPDX-License-Identifier: BSD-3-Clause

sim_firmware_sources += files(
        'counter.c',
        'cq.c',
        'doorbell.c',
        'ethernet.c',
        'mkey.c',
        'rate.c',
        'ring.c',
        'rq.c',
        'rqt.c',
        'sq.c',
        'tir.c',
        'tis.c',
        'umem.c',
        'wq.c',
)
