#!/usr/bin/env bash
# Builds the last release's program, once, and prints its path.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

commit=$(<test/e2e/node/last-release.txt)
source=$PWD/build/releases/$commit
program=$source/build/bin/fairlead
if [[ ! -x $program ]]; then
  git cat-file -e "$commit" 2>/dev/null ||
    die "This clone lacks commit $commit, the last release. Fetch it with 'git fetch --unshallow'."
  tools=$(unpack_release "$commit" "$source")
  FAIRLEAD_ENV=$tools "$source/hack/build.sh" fairlead
fi
echo "$program"
