#!/usr/bin/env bash
# usage: hack/build.sh TARGET...
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

build "$@"
