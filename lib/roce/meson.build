# SPDX-License-Identifier: BSD-3-Clause

subdir('framing')
subdir('transport')
