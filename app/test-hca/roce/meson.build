# SPDX-License-Identifier: BSD-3-Clause

suites = ['frame', 'lossy', 'requester', 'responder', 'witness']
sources = files('capture.c', 'pair.c')
foreach suite : suites
    sources += files('test_' + suite + '.c')
endforeach

test_roce = executable('test-roce', sources, dependencies: [suite_dep, roce_dep])
foreach suite : suites
    test('roce_' + suite, test_roce, args: suite,
            env: {'ROCE_CAPTURES': meson.current_source_dir() / 'captures'})
endforeach
