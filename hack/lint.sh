#!/usr/bin/env bash
# usage: hack/lint.sh [FOLDER...]
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

configure
cmake --build build --target build.ninja >/dev/null # Takes new files into the compile commands.

echo "ShellCheck and clang-format"
shellcheck hack/*.sh .ci/run
sources "$@" | xargs -0 clang-format --dry-run --Werror

echo "clang-tidy"
sources "$@" | grep -z '\.cc$' |
  xargs -0 -n 1 -P "$jobs" clang-tidy --quiet -p build --extra-arg="-isystem$env_dir/include"
echo "No findings"
