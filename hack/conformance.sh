#!/usr/bin/env bash
# usage: hack/conformance.sh DIR. The last line is "N passed, N failed".
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

[[ -d ${1:-} ]] || die "usage: make conformance CASES=DIR, where DIR is a folder of cases"
build conformance
exec build/bin/conformance "$1"
