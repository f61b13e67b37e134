# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files('doorbell.c', 'engine.c', 'mappings.c')

subdir('devx')
subdir('flow')
subdir('preload')
subdir('uverbs')
