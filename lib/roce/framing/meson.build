# SPDX-License-Identifier: BSD-3-Clause

# RoCEv2's headers and ICRC. The driver and hca-sim both use them.
zlib_dep = dependency('zlib')
roce_includes = include_directories('.')
roce_framing_sources = files(
        'roce_datagram.c',
        'roce_frame.c',
        'roce_opcode.c',
)
roce_framing_lib = static_library('roce_framing', roce_framing_sources, dependencies: zlib_dep,
        gnu_symbol_visibility: 'hidden')
roce_framing_dep = declare_dependency(include_directories: roce_includes,
        link_with: roce_framing_lib, dependencies: zlib_dep)
