.. SPDX-License-Identifier: BSD-3-Clause
.. Written by devtools/bench.sh --publish.

===== ========== ================= ============= ============= ==============
Bytes Mode       Cycles at 2.2 GHz 100 Gb/s      200 Gb/s      400 Gb/s
===== ========== ================= ============= ============= ==============
64    Pointers   29                2 cores, Gen4 4 cores, Gen5 8 cores, Gen6
64    Bus-saving 42                3 cores, Gen3 6 cores, Gen4 11 cores, Gen5
256   Pointers   21                1 core, Gen3  1 core, Gen4  2 cores, Gen5
256   Bus-saving 67                2 cores, Gen3 3 cores, Gen4 6 cores, Gen5
1518  Pointers   37                1 core, Gen3  1 core, Gen4  1 core, Gen5
1518  Bus-saving 143               1 core, Gen3  2 cores, Gen4 3 cores, Gen5
===== ========== ================= ============= ============= ==============
