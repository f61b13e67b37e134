# SPDX-License-Identifier: BSD-3-Clause

agent_sources = files(
        'args.c',
        'burst.c',
        'dump.c',
        'eal.c',
        'fault.c',
        'filter.c',
        'flow.c',
        'main.c',
        'netdev.c',
        'memory.c',
        'packet.c',
        'pool.c',
        'port.c',
        'queue.c',
        'process.c',
        'rss.c',
        'stats.c',
        'tx_care.c',
)

agent_protocol_dep = declare_dependency(sources: files('protocol.c'),
        include_directories: '.',
        dependencies: dependency('jansson', include_type: 'system'))

executable('hca-agent', agent_sources,
        c_args: '-DALLOW_EXPERIMENTAL_API',
        dependencies: [dpdk_dep, agent_protocol_dep, cc.find_library('dl', required: false)])
