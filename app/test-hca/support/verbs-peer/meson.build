# SPDX-License-Identifier: BSD-3-Clause

executable('verbs-peer', files('main.c', 'memory.c', 'queue.c', 'work.c'),
        dependencies: [agent_protocol_dep, agent_content_dep, connection_dep])
