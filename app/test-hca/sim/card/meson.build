# SPDX-License-Identifier: BSD-3-Clause

card_rig_dep = declare_dependency(include_directories: test_includes,
        sources: files('card_rig.c'),
        link_args: '-Wl,--wrap=report,--wrap=report_rule',
        dependencies: sim_card_dep)
