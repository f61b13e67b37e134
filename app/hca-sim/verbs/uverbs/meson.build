# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files(
        'address.c',
        'capabilities.c',
        'command.c',
        'context.c',
        'counters.c',
        'events.c',
        'ioctl.c',
        'method.c',
        'mr.c',
        'object.c',
        'qp.c',
        'rdma_qp.c',
        'rdma_state.c',
        'rings.c',
        'srq.c',
        'write.c',
)

# Headers only: the library sits beneath libibverbs.
sim_library_deps += ibverbs_dep.partial_dependency(compile_args: true, includes: true)
