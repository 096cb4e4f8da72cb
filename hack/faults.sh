#!/usr/bin/env bash
# usage: hack/faults.sh run FIRST COUNT | replay SEED | planted
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

run() {
  local first=$1 count=$2 share start
  share=$(((count + jobs - 1) / jobs))
  for ((start = 0; start < count; start += share)); do
    echo $((first + start)) $((count - start < share ? count - start : share))
  done | xargs -P "$jobs" -L 1 build/bin/fault_simulation || die "The simulation failed"
  echo "$count seeds passed"
}

# The simulation must fail with each bug of test/faults/planted, and not by crashing.
planted() {
  local bug name output status
  for bug in test/faults/planted/*.patch; do
    name=planted_$(basename "$bug" .patch)
    build "$name"
    status=0
    output=$("build/bin/$name" 1 5000) || status=$?
    [[ $status == 1 && $output == seed\ * ]] || die "The simulation missed $bug"
    printf '%s\n  %s\n  %s\n' "$(head -n 1 "$bug")" "$(head -n 1 <<<"$output")" "${output##*$'\n'}"
  done
}

build fault_simulation
case ${1:-} in
  run) run "$2" "$3" ;;
  replay) build/bin/fault_simulation "$2" 2>&1 ;;
  planted) planted ;;
  *) die "usage: hack/faults.sh run FIRST COUNT | replay SEED | planted" ;;
esac
