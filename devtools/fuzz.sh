#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Usage: devtools/fuzz.sh [SECONDS [TARGET...]]
# Runs libFuzzer on the targets, all at once, for 600 seconds unless told otherwise.
# The targets are devargs, flow, frame, request, roce and wqe.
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

"$ROOT/devtools/setup.sh" --variant fuzz
declare -A running
trap 'kill "${running[@]}" 2>/dev/null; exit 130' INT TERM
for target in "${targets[@]}"; do
	seed "$CASES/$target.txt" "$FUZZ/$target.corpus"
	rm -f "$FUZZ/$target.found"
	"$FUZZ/app/test-hca/fuzz/fuzz_$target" "-max_total_time=$seconds" -max_len=1024 \
		-print_final_stats=1 "-exact_artifact_path=$FUZZ/$target.found" \
		"$FUZZ/$target.corpus" >"$FUZZ/$target.log" 2>&1 &
	running[$target]=$!
done

status=0
for target in "${targets[@]}"; do
	if wait "${running[$target]}"; then
		say "$target: $(grep '^Done' "$FUZZ/$target.log")"
	else
		status=1
		grep -E 'does not hold|runtime error|^SUMMARY' "$FUZZ/$target.log" >&2 || true
		say "$target failed: see $FUZZ/$target.log"
		[[ ! -e $FUZZ/$target.found ]] || say "add this line to $CASES/$target.txt:" \
			$'\n'"$(od -An -v -tx1 "$FUZZ/$target.found" | tr -d ' \n')"
	fi
	unset "running[$target]"
done
exit $status
