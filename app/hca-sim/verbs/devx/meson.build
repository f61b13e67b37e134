# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files(
        'channels.c',
        'commands.c',
        'firmware.c',
        'functions.c',
        'opcodes.c',
        'uar.c',
        'umem.c',
)
