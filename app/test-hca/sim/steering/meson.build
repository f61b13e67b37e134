# SPDX-License-Identifier: BSD-3-Clause

# The guest tests run this program on Linux too.
test_steering = executable('test-steering', 'probe.c', 'test_specs.c', 'test_tables.c',
        dependencies: [suite_dep, connection_dep, libmlx5_dep])
foreach suite : ['flow_specs', 'flow_tables']
    test('sim_' + suite, hca_sim, args: ['--', test_steering, suite],
            depends: sim_library, timeout: 120)
endforeach
