#!/usr/bin/env bash
# Formats the C++ sources in place.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

use_environment
sources | xargs -0 clang-format -i
