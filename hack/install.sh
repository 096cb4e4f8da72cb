#!/usr/bin/env bash
# usage: hack/install.sh PREFIX, after a build
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

use_environment
cmake --install build --prefix "$(realpath -m "${1/#\~/$HOME}")"
