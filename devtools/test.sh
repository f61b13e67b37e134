#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/test.sh [--all | --sanitize] [-- PYTEST_OPTION...]
# Builds, then runs the unit tests and the system tests.
# --sanitize runs them under ASan and UBSan instead, and counts the driver's lines that they reach.
# --all runs both, and the linters, the manual, the demo, the benchmark's instruction counts,
# the builds with clang and for Arm64, and (as root) the package.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

MIN_COVERAGE=90
SANITIZED=$BUILD/variants/sanitize

all=false plain=true sanitize=false long=()
while (($#)); do
	case $1 in
	--all) all=true plain=true sanitize=true long=(--all) ;;
	--sanitize) plain=$all sanitize=true ;;
	-h | --help) usage && exit ;;
	--) shift && break ;;
	*) bad_usage "unknown option '$1'" ;;
	esac
	shift
done

# step NAME COMMAND...: a failure is kept for the end, so that one run shows everything.
failed=() summary=()
step() {
	local start=$SECONDS verdict=passed
	printf '\n== %s\n' "$1"
	"${@:2}" || { verdict=FAILED && failed+=("$1"); }
	summary+=("$(printf '%5d s  %s  %s' $((SECONDS - start)) $verdict "$1")")
	echo "${summary[-1]}"
	[[ $verdict == passed || $1 != *build ]] || die "nothing can be tested without the $1"
}

# pytest finds the options of conftest.py only if its folder is named.
system_tests() {
	"$PYTHON" -m pytest app/test-hca -q -n "$(nproc)" --maxprocesses 8 --durations 10 "$@"
}

# hca-sim's library comes before ASan's runtime, which is harmless as it has no allocator.
# With stacks of two frames, a suppression matches only the allocator's caller.
sanitized_unit_tests() {
	ASAN_OPTIONS=verify_asan_link_order=0:malloc_context_size=2 \
		LSAN_OPTIONS="suppressions='$ROOT/app/test-hca/support/leaks.supp'" \
		meson test -C "$SANITIZED" --no-rebuild --print-errorlogs
}

sanitized_system_tests() {
	HCA_BUILD=$SANITIZED PYTHONPATH=app/test-hca/support system_tests -p harness.sanitize "$@"
}

coverage() {
	mkdir -p "$SANITIZED/coverage"
	gcovr --root . --filter drivers/ -j "$(nproc)" --fail-under-line $MIN_COVERAGE --txt \
		--html-details "$SANITIZED/coverage/index.html" -- "$SANITIZED/drivers"
}

# Side by side, because each spends much of its time on one core. Output is kept apart.
other_builds() {
	local name status=0
	local -A running
	devtools/setup.sh --variant clang >"$BUILD/clang.log" 2>&1 &
	running[clang]=$!
	devtools/ci/test-arm64.sh >"$BUILD/arm64.log" 2>&1 &
	running[arm64]=$!
	if [[ $EUID == 0 && $DPDK_PREFIX == /usr ]]; then
		devtools/ci/test-install.sh >"$BUILD/package.log" 2>&1 &
		running[package]=$!
	else
		say "leaving out the package: it needs root, and the distribution's DPDK"
	fi
	for name in "${!running[@]}"; do
		wait "${running[$name]}" || { status=1 && say "$name FAILED"; }
		sed "s/^/$name: /" "$BUILD/$name.log"
	done
	return $status
}

cd "$ROOT"
export HCA_BUILD=$BUILD

if $all; then
	step build devtools/setup.sh test bench lint doc ovs clang arm64 release install
	step linters devtools/lint.sh
	step manual "$PYTHON" -m sphinx -q -E -n -W --keep-going doc/guides "$BUILD/doc"
	step demo devtools/demo.sh 3
	step "instruction counts" devtools/bench.sh --only instructions --check
	step "RDMA instruction counts" devtools/bench.sh rdma --check
	step "clang, Arm64 and package" other_builds
elif $plain; then
	step build devtools/setup.sh test bench
fi
if $plain; then
	step "unit tests" meson test -C "$BUILD" --no-rebuild --print-errorlogs
	step "system tests" system_tests "${long[@]}" "$@"
fi
if $sanitize; then
	step "sanitized build" devtools/setup.sh --variant sanitize test
	find "$SANITIZED" -name '*.gcda' -delete
	step "sanitized unit tests" sanitized_unit_tests
	step "sanitized system tests" sanitized_system_tests "$@"
	[[ " $*" == *" -"[km]* ]] || step coverage coverage
fi

echo
printf '%s\n' "${summary[@]}"
printf '%5d s  in all\n' $SECONDS
((${#failed[@]} == 0)) || die "failed:$(printf " '%s'" "${failed[@]}")"
say "everything passed"
