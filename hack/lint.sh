#!/usr/bin/env bash
# usage: hack/lint.sh [FOLDER...]
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

configure
cmake --build build --target build.ninja >/dev/null # Takes new files into the compile commands.

echo "Layers, ShellCheck and clang-format"
hack/layers.sh
shellcheck hack/*.sh test/e2e/node/*/*.sh test/e2e/tutorial/*.sh .ci/run
sources "$@" | xargs -0 clang-format --dry-run --Werror

echo "Ruff and mypy"
use_python
ruff format --no-cache --check --quiet test/e2e/node
ruff check --no-cache --quiet test/e2e/node
mypy --config-file test/e2e/node/pyproject.toml --cache-dir build/node/mypy --no-error-summary test/e2e/node

echo "ESLint"
eslint_dir=$PWD/build/ui/tools
sync_environment test/e2e/ui/environment.yml "$eslint_dir" "200 MB"
eslint=$eslint_dir/lib/node_modules/eslint
NODE_PATH=$eslint/node_modules "$eslint_dir/bin/node" "$eslint/bin/eslint.js" \
  --max-warnings 0 --config test/e2e/ui/eslint.config.cjs pkg/api/web

# precompile HEADER. clang-tidy cannot read GCC's precompiled headers, but takes its own
# kind when that lies beside them.
precompile() {
  clang++-22 --target="$(uname -m)-conda-linux-gnu" -std=c++23 -O2 -isystem "$env_dir/include" \
    -fpch-instantiate-templates -w -x c++-header "$1" -o "$1.pch"
}

echo "clang-tidy"
precompile build/CMakeFiles/product_headers.dir/cmake_pch.hxx
precompile build/test/CMakeFiles/test_headers.dir/cmake_pch.hxx
sources "$@" | grep -z '\.cc$' |
  xargs -0 -n 1 -P "$jobs" clang-tidy --quiet -p build \
    --extra-arg=-O2 --extra-arg="-isystem$env_dir/include"
echo "No findings"
