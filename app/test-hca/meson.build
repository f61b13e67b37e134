# SPDX-License-Identifier: BSD-3-Clause

subdir('selftest')
subdir('stress')

test_hca = executable('test-hca',
        files('adapter.c', 'bench.c', 'bench_block.c', 'bench_rate.c', 'bench_traffic.c',
                'doctor.c', 'frame.c', 'habits.c', 'habits_traffic.c', 'loopback.c', 'main.c',
                'options.c', 'port.c'),
        selftest_sources,
        stress_sources,
        install: true,
        c_args: ['-DALLOW_EXPERIMENTAL_API',
                 '-DTEST_HCA_VERSION="@0@"'.format(meson.project_version())],
        dependencies: [dpdk_dep, ibverbs_dep, libmlx5_dep, threads_dep,
                       cc.find_library('dl', required: false)])

subdir('agent')
subdir('unit')
subdir('verbs-peer')
subdir('rdma-bench')
