#!/usr/bin/env bash
# usage: hack/test.sh unit|e2e|helm|ui [PATTERN]
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

pattern=${2:-}

# Not through ctest, which would hold the output back for minutes. GoogleTest exits with 0 when it
# runs nothing, so its closing line is checked too.
run_program() {
  build "$1"
  "build/bin/$1" --gtest_filter="*$pattern*" | tee "build/$1.log"
  grep -q '^\[  PASSED  \] [1-9]' "build/$1.log" || die "No test of $1 ran"
}

case ${1:-} in
  unit)
    build all
    ctest --test-dir build --label-exclude e2e --tests-regex "${pattern:-.}" --no-tests=error \
      --parallel "$jobs" --output-on-failure --progress
    ;;
  e2e)
    run_program e2e_test
    ;;
  helm)
    use_promtool
    run_program helm_test
    ;;
  ui)
    use_chromium
    run_program ui_test
    ;;
  *) die "usage: hack/test.sh unit|e2e|helm|ui [PATTERN]" ;;
esac
