# SPDX-License-Identifier: BSD-3-Clause

sim_includes = [include_directories('.'), roce_includes, roce_transport_includes]
sim_library_sources = []
sim_library_deps = [threads_dep, cc.find_library('dl', required: false)]

subdir('inject')
subdir('wire')
subdir('device')
subdir('firmware')

# Both front ends have the model. They link it whole, since the firmware's subjects register
# themselves.
sim_model_dep = declare_dependency(include_directories: sim_includes,
        link_whole: static_library('sim-model', sim_library_sources,
                include_directories: sim_includes,
                dependencies: sim_library_deps,
                gnu_symbol_visibility: 'hidden', pic: true),
        dependencies: sim_library_deps)
sim_library_sources = []

subdir('pci')
subdir('verbs')
subdir('launcher')

sim_library_dir = get_option('prefix') / get_option('libdir') / 'hca-sim'

# The library is loaded into other people's programs, so it exports only what it marks.
sim_library = shared_library('hca-sim', sim_library_sources,
        dependencies: [sim_model_dep, sim_library_deps],
        gnu_symbol_visibility: 'hidden',
        install: true, install_dir: sim_library_dir)

# It starts before the guest has the host's libraries, so it is static, which no sanitizer allows.
guest_init = executable('hca-sim-init', guest_init_sources,
        include_directories: sim_includes,
        link_args: '-static',
        override_options: ['b_sanitize=none'],
        install: true, install_dir: sim_library_dir)

guest_library = shared_library('hca-sim-guest', guest_library_sources,
        include_directories: sim_includes,
        dependencies: threads_dep,
        gnu_symbol_visibility: 'hidden',
        install: true, install_dir: sim_library_dir)

hca_sim = executable('hca-sim', launcher_sources,
        include_directories: sim_includes,
        c_args: '-DINSTALLED_LIBRARY_DIR="@0@"'.format(sim_library_dir),
        dependencies: [launcher_deps, sim_card_dep],
        link_depends: [guest_init, guest_library],
        install: true)

install_headers('hca_sim.h')
# For programs that include hca_sim.h.
hca_sim_dep = declare_dependency(include_directories: include_directories('.'),
        dependencies: cc.find_library('dl', required: false))
