.. SPDX-License-Identifier: BSD-3-Clause
.. Written by devtools/bench.sh --publish.

========== ======================= ====================== ==================
Mode       net_mlx5                net_hca                Ratio of the bytes
========== ======================= ====================== ==================
Pointers   180 KiB and 1020 mbufs  172 KiB and 1056 mbufs 1.03
Bus-saving 13286 KiB and 160 mbufs 2464 KiB and 0 mbufs   0.18
========== ======================= ====================== ==================
