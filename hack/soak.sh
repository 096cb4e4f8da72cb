#!/usr/bin/env bash
# usage: hack/soak.sh MINUTES
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

build soak
exec build/bin/soak "$@"
