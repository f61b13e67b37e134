# SPDX-License-Identifier: BSD-3-Clause

zlib_dep = dependency('zlib')
roce_includes = include_directories('.')
# All that the driver takes.
roce_framing_sources = files(
        'roce_datagram.c',
        'roce_frame.c',
        'roce_opcode.c',
)
roce_sources = roce_framing_sources + files(
        'roce_memory.c',
        'roce_qp.c',
        'roce_recovery.c',
        'roce_reply.c',
        'roce_requester.c',
        'roce_responder.c',
        'roce_send_queue.c',
)
roce_lib = static_library('roce', roce_sources, dependencies: zlib_dep,
        gnu_symbol_visibility: 'hidden')
roce_dep = declare_dependency(include_directories: roce_includes, link_with: roce_lib,
        dependencies: zlib_dep)
