# SPDX-License-Identifier: BSD-3-Clause

strict = files('strict.sh')[0]
suite_main = static_library('test-suite', 'suite.c')

# This part needs no DPDK, so that plain verbs programs can use it.
connection_dep = declare_dependency(include_directories: test_includes,
        link_with: static_library('test-connection', 'connection.c', dependencies: ibverbs_dep),
        dependencies: ibverbs_dep)

support_dep = declare_dependency(
        link_with: static_library('test-support', 'failure.c', 'frame.c', 'packet.c', 'port.c',
                dependencies: dpdk_dep),
        dependencies: [connection_dep, dpdk_dep, hca_sim_dep])

subdir('agent')
subdir('verbs-peer')
