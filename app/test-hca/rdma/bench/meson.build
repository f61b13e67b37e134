# SPDX-License-Identifier: BSD-3-Clause

executable('hca-rdma-bench', 'main.c', 'by_driver.c', 'by_verbs.c',
        include_directories: hca_public_includes,
        link_with: hca_driver,
        dependencies: support_dep)
