# SPDX-License-Identifier: BSD-3-Clause

# The RC, UC, UD and XRC transports. Only hca-sim uses them: a card has its own.
roce_transport_includes = include_directories('.')
roce_transport_lib = static_library('roce_transport',
        'roce_memory.c',
        'roce_qp.c',
        'roce_recovery.c',
        'roce_reply.c',
        'roce_requester.c',
        'roce_responder.c',
        'roce_send_queue.c',
        dependencies: roce_framing_dep, gnu_symbol_visibility: 'hidden')
# Both libraries.
roce_dep = declare_dependency(include_directories: roce_transport_includes,
        link_with: roce_transport_lib, dependencies: roce_framing_dep)
