# SPDX-License-Identifier: BSD-3-Clause

# These need neither a host nor a thread, so unit tests link them alone.
sim_device_logic_sources = files(
        'ifc.c',
        'memory.c',
        'model.c',
        'module.c',
        'packet/checksum.c',
        'packet/headers.c',
        'packet/tso.c',
        'packet/tunnel.c',
        'pages.c',
        'queues/cq.c',
        'queues/hostile.c',
        'queues/wqe.c',
        'report.c',
        'steering/flow_hash.c',
        'steering/flow_table.c',
        'steering/match.c',
        'steering/rewrite.c',
        'steering/rss.c',
        'steering/steering.c',
        'table.c',
)
# The WQE fuzzer links this too, and supplies port_send() itself.
sim_transmit_sources = files('queues/transmit.c')

sim_library_sources += sim_device_logic_sources + sim_transmit_sources + files(
        'counts.c',
        'faults.c',
        'link.c',
        'port.c',
        'queues/inflight.c',
        'queues/lro.c',
        'queues/queue.c',
        'queues/rq.c',
        'queues/sq.c',
        'steering/tir.c',
)

subdir('rdma')
