# SPDX-License-Identifier: BSD-3-Clause

wire_sources = files('cable.c', 'capture.c', 'client.c', 'control.c', 'counters.c', 'faults.c',
        'gids.c', 'inbox.c', 'resolve.c')
sim_library_sources += wire_sources

# The wire alone, with its calls exported, for the tests to drive.
shared_module('wire-test', wire_sources, inject_sources, include_directories: sim_includes,
        dependencies: threads_dep)
