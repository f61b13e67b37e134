#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Builds, then measures net_hca against net_mlx5 on the software adapter. --help has the options.
# With the word rdma, it counts the instructions of RDMA requests against verbs instead.
# With the word roce, it times RDMA between two processes on that adapter.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

"$ROOT/devtools/setup.sh" bench
if [[ ${1:-} == roce || ${1:-} == rdma ]]; then
	HCA_BUILD=$BUILD exec "$PYTHON" "$ROOT/devtools/bench/$1.py" "${@:2}"
fi
trap unstage_driver EXIT
stage_driver
HCA_BUILD=$BUILD HCA_DRIVER=$DRIVER "$PYTHON" "$ROOT/devtools/bench/ethernet.py" "$@"
