# SPDX-License-Identifier: BSD-3-Clause

roce_test_deps = [cmocka_dep, roce_dep]
roce_rig = static_library('roce-rig', 'capture.c', 'pair.c', dependencies: roce_test_deps)
foreach name : ['roce_frame', 'roce_lossy', 'roce_requester', 'roce_responder', 'roce_witness']
    test(name, executable('test_' + name, 'test_' + name.substring(5) + '.c',
                    link_with: roce_rig, dependencies: roce_test_deps),
            env: {'ROCE_CAPTURES': meson.current_source_dir() / 'captures'})
endforeach
