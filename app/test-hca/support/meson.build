# SPDX-License-Identifier: BSD-3-Clause

support_sources = files('frame.c', 'port.c')
strict = files('strict.sh')[0]

subdir('agent')
subdir('verbs-peer')
