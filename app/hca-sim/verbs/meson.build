# SPDX-License-Identifier: BSD-3-Clause

sim_library_sources += files('engine.c')

subdir('preload')
subdir('uverbs')
