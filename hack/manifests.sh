#!/usr/bin/env bash
# Generates deploy/manifests/fairlead.yaml from the chart. With --check, only compares them.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

manifests=deploy/manifests/fairlead.yaml

# The webhook is left out, as its private key must not be one that everybody has.
render() {
  echo "# Generated from charts/fairlead by \`make manifests\`. Make your changes in kustomization.yaml."
  helm template fairlead charts/fairlead --namespace fairlead --no-hooks --kube-version 1.34.3 \
    --set webhook.enabled=false
}

use_environment
rendered=$(render)
if [[ ${1:-} == --check ]]; then
  diff -u "$manifests" - <<<"$rendered" || die "$manifests is out of date: run make manifests"
else
  echo "$rendered" >"$manifests"
fi
