# SPDX-License-Identifier: BSD-3-Clause

test('rdma_guide', hca_sim,
        args: ['--', executable('test_rdma_guide', 'test_guide.c',
                include_directories: hca_public_includes,
                link_with: hca_driver,
                dependencies: [cmocka_dep, dpdk_dep])],
        depends: sim_library, timeout: 120)

api_settings = {
        'include_directories': hca_public_includes,
        'c_args': '-DALLOW_EXPERIMENTAL_API',
        'dependencies': [cmocka_dep, driver_deps, cc.find_library('dl', required: false)],
}
api_rig = static_library('api-rig', 'rig.c', 'control.c', 'posting.c', 'recovery.c',
        kwargs: api_settings)

foreach name : [
        'rdma_access',
        'rdma_failure',
        'rdma_heap',
        'rdma_interface',
        'rdma_libmlx5',
        'rdma_life',
        'rdma_post',
        'rdma_refusals',
        'rdma_settings',
        'rdma_shortage',
        'rdma_soak',
        'rdma_sources',
        'rdma_wrap',
]
    program = executable('test_' + name, 'test_' + name.substring(5) + '.c',
            link_whole: [api_rig, hca_static_driver],
            link_args: '-Wl,--wrap=rte_zmalloc_socket,--wrap=mlx5dv_init_obj',
            kwargs: api_settings)
    test(name, strict, args: [hca_sim, '--lockstep', '--', program],
            depends: sim_library, timeout: 120)
endforeach
