# SPDX-License-Identifier: BSD-3-Clause

sim_card_dep = declare_dependency(dependencies: sim_model_dep,
        link_with: static_library('sim-card', 'bar.c', 'card.c', 'commands.c', 'config.c', 'eq.c',
                'health.c', 'host.c', 'msix.c', 'proxy.c', 'ram.c',
                include_directories: sim_includes))
