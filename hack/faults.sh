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

# With each bug of test/integration/faults/planted, a seed must fail that passes without it.
planted() {
  local bug name failure first seed
  for bug in test/integration/faults/planted/*.patch; do
    name=planted_$(basename "$bug" .patch)
    build "$name"
    for ((first = 1; first < 10000; first += 100)); do
      while read -r failure; do
        read -r _ seed _ <<<"$failure"
        build/bin/fault_simulation "$seed" 1 &>/dev/null || continue
        printf '%s\n  %s\n' "$(head -n 1 "$bug")" "$failure"
        continue 3
      done < <("build/bin/$name" $first 100 | grep '^seed [0-9]* failed')
    done
    die "The simulation missed $bug"
  done
}

build fault_simulation
case ${1:-} in
  run) run "$2" "$3" ;;
  replay) build/bin/fault_simulation "$2" 2>&1 ;;
  planted) planted ;;
  *) die "usage: hack/faults.sh run FIRST COUNT | replay SEED | planted" ;;
esac
