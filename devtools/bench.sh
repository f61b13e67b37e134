#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Builds, then measures net_hca against net_mlx5 on the software adapter. --help has the options.
# With the word rdma, it counts the instructions of RDMA requests against verbs instead.
# With the word rules, it counts the commands and the memory of flow rules.
# With the word roce, it times RDMA between two processes on that adapter.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

if [[ ${1:-} == roce || ${1:-} == rdma ]]; then
	"$ROOT/devtools/setup.sh" bench
	HCA_BUILD=$BUILD exec "$PYTHON" "$ROOT/devtools/bench/$1.py" "${@:2}"
fi
"$ROOT/devtools/setup.sh" bench --target app/hca-sim/hca-sim --target app/hca-sim/libhca-sim.so \
	--target app/test-hca/test-hca --target drivers/net/hca/librte_net_hca.so
script=ethernet
if [[ ${1:-} == rules ]]; then
	script=$1
	shift
fi
trap unstage_driver EXIT
stage_driver
HCA_BUILD=$BUILD HCA_DRIVER=$DRIVER "$PYTHON" "$ROOT/devtools/bench/$script.py" "$@"
