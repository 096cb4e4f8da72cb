#!/usr/bin/env bash
# Runs the benchmarks: the core alone, then on a real control plane.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

build core_bench cluster_bench
build/bin/core_bench
exec build/bin/cluster_bench
