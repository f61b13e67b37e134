# SPDX-License-Identifier: BSD-3-Clause

fuzz_driver = declare_dependency(compile_args: driver_cflags,
        include_directories: [hca_common_includes, include_directories('../../../drivers/net/hca')],
        link_with: [hca_objects_lib, get_variable('hca_avx2_lib', [])],
        dependencies: [driver_deps, roce_dep])
fuzz_model = declare_dependency(include_directories: sim_includes,
        link_with: static_library('fuzz-model', sim_device_logic_sources,
                sim_transmit_sources, include_directories: sim_includes))
fuzz_rdma_model = declare_dependency(include_directories: sim_includes,
        sources: sim_rdma_logic_sources, dependencies: [fuzz_model, roce_dep])

# Without libFuzzer, each target is a test that replays its cases.
fuzzers = []
foreach name, subject : {'command': card_rig_dep, 'devargs': fuzz_driver, 'flow': fuzz_driver,
                         'frame': fuzz_model, 'request': fuzz_rdma_model, 'roce': roce_dep,
                         'wqe': fuzz_model}
    if get_option('libfuzzer')
        fuzzers += executable('fuzz_' + name, 'fuzz_' + name + '.c',
                dependencies: subject, link_args: '-fsanitize=fuzzer')
    else
        test('fuzz_' + name,
                executable('fuzz_' + name, 'fuzz_' + name + '.c', 'replay.c',
                        dependencies: subject),
                args: files('cases' / name + '.txt'))
    endif
endforeach
if get_option('libfuzzer')
    alias_target('fuzzers', fuzzers)
endif
