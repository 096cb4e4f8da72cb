#!/usr/bin/env bash
# usage: hack/test.sh unit|e2e|helm [PATTERN]
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

pattern=${2:-}
case ${1:-} in
  unit)
    build all
    ctest --test-dir build --label-exclude e2e --tests-regex "${pattern:-.}" --no-tests=error \
      --parallel "$jobs" --output-on-failure --progress
    ;;
  e2e)
    # Not through ctest, which would hold the output back for minutes.
    build e2e_test
    exec build/bin/e2e_test --gtest_filter="*$pattern*" --gtest_fail_if_no_test_selected
    ;;
  helm)
    use_promtool
    build helm_test
    exec build/bin/helm_test --gtest_filter="*$pattern*" --gtest_fail_if_no_test_selected
    ;;
  *) die "usage: hack/test.sh unit|e2e|helm [PATTERN]" ;;
esac
