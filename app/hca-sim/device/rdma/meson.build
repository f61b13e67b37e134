# SPDX-License-Identifier: BSD-3-Clause

# These need neither the wire nor a thread, so the fuzzer links them alone.
sim_rdma_logic_sources = files(
        'request.c',
        'window.c',
)

sim_library_sources += sim_rdma_logic_sources + files(
        'completion.c',
        'dispatch.c',
        'fetch.c',
        'pair.c',
        'path.c',
        'receives.c',
)
sim_library_deps += roce_dep
