#!/usr/bin/env bash
# usage: hack/bench.sh [PART...]
# ROUNDS=N sets how often the schedulers take turns in the parts that compare them.
# TRACE=FOLDER has the CSV files of Alibaba's GPU trace, which the part `packing` needs.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

rounds=${ROUNDS:-5}
parts=(core gangs uneven simulator throughput spread anti-affinity volumes gpus placement
  utilization quota full backlog filter start-up)
(($#)) || set -- "${parts[@]}" ${TRACE:+packing}
parts+=(packing)
for part; do
  [[ " ${parts[*]} " == *" $part "* ]] || die "There is no benchmark '$part'. Choose from: ${parts[*]}"
done

build core_bench gang_bench uneven_bench simulator_bench packing_bench cluster_bench
for part; do
  if [[ $part == core ]]; then
    build/bin/core_bench
  elif [[ $part == gangs ]]; then
    build/bin/gang_bench
  elif [[ $part == uneven ]]; then
    build/bin/uneven_bench
  elif [[ $part == simulator ]]; then
    build/bin/simulator_bench
  elif [[ $part == packing ]]; then
    build/bin/packing_bench "${TRACE:?name the folder of the GPU trace of Alibaba}"
  elif [[ $part == throughput || $part == filter ]]; then
    last_release=$(hack/last-release.sh)
    build/bin/cluster_bench "$part" "$rounds" "$last_release"
  else
    build/bin/cluster_bench "$part" "$rounds"
  fi
done
