# SPDX-License-Identifier: BSD-3-Clause

test('static_driver', hca_sim,
        args: ['--lockstep', '--', executable('test_api', 'test_api.c',
                include_directories: hca_public_includes,
                link_whole: hca_static_driver,
                dependencies: [cmocka_dep, driver_deps])],
        depends: sim_library, timeout: 120)

test('hand_back', hca_sim,
        args: ['--lockstep', '--', executable('test_hand_back', 'test_hand_back.c',
                c_args: '-DALLOW_EXPERIMENTAL_API',
                link_whole: hca_static_driver,
                dependencies: [cmocka_dep, driver_deps])],
        depends: sim_library, timeout: 120)
