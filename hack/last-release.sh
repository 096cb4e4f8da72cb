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
  echo "Building the last release, which takes some minutes, once" >&2
  mkdir -p "$source"
  git archive "$commit" | tar --extract --directory "$source"
  tools=$env_dir
  cmp -s {.,"$source"}/environment.yml || tools=$source/.env
  FAIRLEAD_ENV=$tools "$source/hack/build.sh" fairlead
fi
echo "$program"
