#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/fuzz.sh [SECONDS [TARGET...]]
# Runs libFuzzer on the targets, each for 600 seconds unless told otherwise.
# They all run at once, unless the number of jobs is smaller.
# The targets are command, devargs, flow, frame, request, roce and wqe.
# Each corpus grows in build/variants/fuzz/.

# shellcheck source=devtools/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

CASES=$ROOT/app/test-hca/fuzz/cases
FUZZ=$BUILD/variants/fuzz

case ${1:-} in -h | --help) usage && exit ;; esac
seconds=${1:-600}
[[ $seconds =~ ^[1-9][0-9]{0,6}$ ]] || bad_usage "give the time as a whole number of seconds"
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .txt "$CASES"/*.txt)
for target in "${targets[@]}"; do
	[[ -f $CASES/$target.txt ]] || bad_usage "there is no target '$target'"
done

# seed CASES CORPUS. replay.c describes the format.
seed() {
	local line number=0
	mkdir -p "$2"
	while IFS= read -r line; do
		case $line in
		'' | '#'*) continue ;;
		'>'*) printf %s "${line:1}" ;;
		*) tr -d ' ' <<<"${line^^}" | basenc --base16 --decode ;;
		esac >"$2/case-$((number++))"
	done <"$1"
}

start() {
	seed "$CASES/$1.txt" "$FUZZ/$1.corpus"
	rm -f "$FUZZ/$1.found"
	"$FUZZ/app/test-hca/fuzz/fuzz_$1" "-max_total_time=$seconds" -max_len=1024 \
		-print_final_stats=1 "-exact_artifact_path=$FUZZ/$1.found" \
		"$FUZZ/$1.corpus" >"$FUZZ/$1.log" 2>&1 &
	running[$1]=$!
}

finish() {
	if wait "${running[$1]}"; then
		say "$1: $(grep '^Done' "$FUZZ/$1.log")"
	else
		status=1
		grep -E 'does not hold|runtime error|^SUMMARY' "$FUZZ/$1.log" >&2 || true
		say "$1 failed: see $FUZZ/$1.log"
		[[ ! -e $FUZZ/$1.found ]] || say "add this line to $CASES/$1.txt:" \
			$'\n'"$(od -An -v -tx1 "$FUZZ/$1.found" | tr -d ' \n')"
	fi
	unset "running[$1]"
}

"$ROOT/devtools/setup.sh" --variant fuzz
declare -A running
trap 'kill "${running[@]}" 2>/dev/null; exit 130' INT TERM
status=0 at_once=${HCA_JOBS:-${#targets[@]}}
for ((first = 0; first < ${#targets[@]}; first += at_once)); do
	for target in "${targets[@]:first:at_once}"; do
		start "$target"
	done
	for target in "${targets[@]:first:at_once}"; do
		finish "$target"
	done
done
exit $status
