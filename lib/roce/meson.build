# SPDX-License-Identifier: BSD-3-Clause

zlib_dep = dependency('zlib')
roce_sources = files(
        'roce_datagram.c',
        'roce_frame.c',
        'roce_memory.c',
        'roce_opcode.c',
        'roce_qp.c',
        'roce_recovery.c',
        'roce_reply.c',
        'roce_requester.c',
        'roce_responder.c',
        'roce_send_queue.c',
)
roce_dep = declare_dependency(include_directories: include_directories('.'),
        link_with: static_library('roce', roce_sources, dependencies: zlib_dep,
                gnu_symbol_visibility: 'hidden'),
        dependencies: zlib_dep)
