# SPDX-License-Identifier: BSD-3-Clause

sim_device_logic = static_library('sim-device-logic', sim_device_logic_sources,
        include_directories: sim_includes)

foreach name : ['sim_cq', 'sim_offloads', 'sim_steering']
    test(name, executable('test_' + name, 'unit/test_' + name.substring(4) + '.c',
            include_directories: sim_includes,
            link_with: sim_device_logic,
            dependencies: cmocka_dep))
endforeach

test('sim_addresses', executable('test_sim_addresses', 'unit/test_addresses.c',
        sim_addresses_sources, include_directories: sim_includes,
        dependencies: [cmocka_dep, launcher_deps]))

# These are verbs programs. They run on the adapter, and share no header with it.
rig_deps = [cmocka_dep, ibverbs_dep, libmlx5_dep, cc.find_library('dl', required: false)]
rig = static_library('rig', 'rings/rig.c', dependencies: rig_deps)
rig_adapters = {
    'cx5': ['--model', 'cx5'],
    'cx4': ['--model', 'cx4'],
    'no_ioctl': ['--refuse', 'ioctl'],
    'no_td_or_clock': ['--refuse', 'td,clock'],
}
foreach name : ['sim_events', 'sim_faults', 'sim_flows', 'sim_pcie', 'sim_rules', 'sim_striding',
                'sim_verbs']
    program = executable('test_' + name, 'rings/test_' + name.substring(4) + '.c',
            link_with: rig, dependencies: rig_deps)
    foreach adapter, options : rig_adapters
        test(name + '_' + adapter, hca_sim,
                args: options + ['--lockstep', '--wire', 'loop', '--', program, adapter],
                depends: sim_library, timeout: 120)
    endforeach
endforeach

rdma_rig = static_library('rdma-rig', 'rdma/rdma_rig.c', 'rdma/rdma_wqe.c', dependencies: rig_deps)
foreach name, adapters : {'faults': ['cx5'], 'frames': ['cx5'], 'keys': ['cx5'],
                          'receives': ['cx5', 'no_ioctl'], 'rules': ['cx5'],
                          'states': ['cx5', 'no_ioctl'], 'windows': ['cx5'], 'wqes': ['cx4', 'cx5']}
    program = executable('test_sim_rdma_' + name, 'rdma/test_' + name + '.c',
            link_with: [rdma_rig, rig], dependencies: [rig_deps, roce_dep])
    foreach adapter : adapters
        test('sim_rdma_' + name + '_' + adapter, hca_sim,
                args: rig_adapters[adapter] + ['--lockstep', '--wire', 'loop', '--', program],
                depends: sim_library, timeout: 120)
    endforeach
endforeach
