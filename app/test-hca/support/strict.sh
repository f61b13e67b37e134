#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: strict.sh COMMAND...
# Runs a command, and also fails if the software adapter says that a rule was broken.

set -o pipefail
"$@" 2>&1 | awk '{ print } /hca-sim: rule broken/ { broken = 1 } END { exit broken }'
