#!/usr/bin/env bash
# usage: hack/test.sh unit|e2e|helm|ui|tutorial [PATTERN]
# KUBERNETES=1.30 uses that version, in place of the one in environment.yml.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

pattern=${2:-}
left_out=

# use_kubernetes VERSION puts that version's programs first on PATH.
use_kubernetes() {
  [[ $1 =~ ^1\.([0-9]+)(\.[0-9]+)?$ ]] || die "KUBERNETES must be a version such as 1.30, not '$1'"
  local minor=${BASH_REMATCH[1]} prefix=$PWD/build/kubernetes-$1 manager
  if [[ ! -x $prefix/bin/kube-apiserver ]]; then
    manager=$(package_manager)
    "$manager" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "kubernetes-server=$1" "kubernetes-client=$1" >&2
  fi
  export PATH=$prefix/bin:$PATH
  kube-apiserver --version
  ((minor >= 34)) || left_out='*ResourceClaim*'
  ((minor >= 33)) || left_out+=':RightSizing.*:*Resize*'
}

# Not through ctest, which would hold the output back for minutes. GoogleTest exits with 0 when it
# runs nothing, so its closing line is checked too.
run_program() {
  build "$1"
  [[ -z ${KUBERNETES:-} ]] || use_kubernetes "$KUBERNETES"
  "build/bin/$1" --gtest_filter="*$pattern*-$left_out" | tee "build/$1.log"
  grep -q '^\[  PASSED  \] [1-9]' "build/$1.log" || die "No test of $1 ran"
  [[ -z $left_out ]] || echo "Not run, as Kubernetes $KUBERNETES lacks what they need: $left_out"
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
  tutorial)
    build demo
    test/e2e/tutorial/run.sh docs/tutorial.md
    ;;
  *) die "usage: hack/test.sh unit|e2e|helm|ui|tutorial [PATTERN]" ;;
esac
