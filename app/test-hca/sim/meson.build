# SPDX-License-Identifier: BSD-3-Clause

# unit/ calls parts of the model directly.
suites = ['cq', 'offloads', 'steering']
sources = []
foreach suite : suites
    sources += files('unit/test_' + suite + '.c')
endforeach

test_sim_unit = executable('test-sim-unit', sources,
        include_directories: sim_includes,
        link_with: static_library('sim-device-logic', sim_device_logic_sources,
                include_directories: sim_includes),
        dependencies: suite_dep)
foreach suite : suites
    test('sim_' + suite, test_sim_unit, args: suite)
endforeach

test('sim_addresses', executable('test-sim-launcher', 'unit/test_addresses.c',
                sim_addresses_sources,
                include_directories: sim_includes,
                dependencies: [suite_dep, launcher_deps]),
        args: 'addresses')

# card/ plays a guest's driver to one PCI function.
test_sim_card = executable('test-sim-card', 'card/test_bus.c', 'card/test_firmware.c',
        'card/test_queues.c', 'card/test_rdma.c',
        dependencies: [suite_dep, card_rig_dep])
foreach suite : ['bus', 'firmware', 'queues', 'rdma']
    test('sim_card_' + suite, test_sim_card, args: suite)
endforeach

# rings/ and rdma/ are verbs programs. They run on the model, and share no layout with it.
adapters = {
    'cx5': ['--model', 'cx5'],
    'cx4': ['--model', 'cx4'],
    'no_ioctl': ['--refuse', 'ioctl'],
    'no_td_or_clock': ['--refuse', 'td,clock'],
}
adapters_of_suite = {}
sources = files('rdma/rdma_rig.c', 'rdma/rdma_wqe.c', 'rings/rig.c')
foreach name : ['events', 'faults', 'flows', 'pcie', 'rules', 'striding', 'verbs']
    sources += files('rings/test_' + name + '.c')
    adapters_of_suite += {name: ['cx5', 'cx4', 'no_ioctl', 'no_td_or_clock']}
endforeach
sources += files('rings/test_devx.c')
adapters_of_suite += {'devx': ['cx5']}
foreach name, chosen : {'faults': ['cx5'], 'frames': ['cx5'], 'keys': ['cx5'],
                        'receives': ['cx5', 'no_ioctl'], 'rules': ['cx5'],
                        'states': ['cx5', 'no_ioctl'], 'windows': ['cx5'], 'wqes': ['cx4', 'cx5']}
    sources += files('rdma/test_' + name + '.c')
    adapters_of_suite += {'rdma_' + name: chosen}
endforeach

# The tests write libmlx5's segment structures into arrays of bytes.
test_sim = executable('test-sim', sources,
        c_args: '-fno-strict-aliasing',
        dependencies: [suite_dep, connection_dep, hca_sim_dep, libmlx5_dep, roce_dep])
foreach suite, chosen : adapters_of_suite
    foreach adapter : chosen
        test('sim_' + suite + '_' + adapter, hca_sim,
                args: [adapters[adapter], '--lockstep', '--wire', 'loop', '--',
                       test_sim, suite, adapter],
                depends: sim_library, timeout: 120)
    endforeach
endforeach

subdir('steering')
subdir('calls')
