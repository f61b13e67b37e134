# SPDX-License-Identifier: BSD-3-Clause

agent_sources = files(
        'args.c',
        'burst.c',
        'dump.c',
        'eal.c',
        'filter.c',
        'flow/action.c',
        'flow/rule.c',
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
        'watch.c',
)

jansson_dep = dependency('jansson', include_type: 'system')
agent_protocol_dep = declare_dependency(sources: files('fault.c', 'protocol.c'),
        include_directories: '.',
        dependencies: [jansson_dep, hca_sim_dep])

agent_deps = [dpdk_dep, hca_sim_dep]
hca_agent = executable('hca-agent', agent_sources,
        include_directories: hca_public_includes,
        c_args: '-DALLOW_EXPERIMENTAL_API',
        dependencies: [agent_deps, agent_protocol_dep])

agent_content_dep = declare_dependency(sources: files('content.c'), dependencies: zlib_dep)

executable('hca-rdma-agent', 'rdma_burst.c', 'rdma_datagram.c', 'rdma_setup.c',
        objects: hca_agent.extract_all_objects(recursive: false),
        include_directories: hca_public_includes,
        link_with: hca_driver,
        dependencies: [agent_deps, agent_content_dep, jansson_dep])
