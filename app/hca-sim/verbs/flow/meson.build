# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files('anchor.c', 'autogroup.c', 'bypass.c', 'flow.c', 'flow_action.c',
        'matcher.c', 'specs.c')
