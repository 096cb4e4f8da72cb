#!/usr/bin/env bash
# Checks that dependencies point one way, as docs/architecture.md says.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

pure='pkg/(base|resource|core)/'
pure_folders=(pkg/base pkg/resource pkg/core)
status=0

# refuse RULE prints the rule and the offending lines of standard input, if there are any.
refuse() {
  local lines
  lines=$(cat)
  [[ -n $lines ]] || return 0
  printf '%s\n%s\n\n' "$1" "$lines" >&2
  status=1
}

# includes FOLDER... prints "FILE HEADER" for each header of the project that a file includes.
includes() {
  grep -rE --include='*.cc' --include='*.h' '^#include "' "$@" | sed -E 's/:#include "(.*)".*/ \1/'
}

# linked FOLDER prints the folder, and those that it links directly or through others.
linked() {
  local -A seen=()
  local queue=("$1") folder
  while ((${#queue[@]})); do
    folder=${queue[0]} queue=("${queue[@]:1}")
    [[ -f $folder/CMakeLists.txt && -z ${seen[$folder]:-} ]] || continue
    seen[$folder]=1
    mapfile -t -O "${#queue[@]}" queue < <(grep -oP 'fairlead_\K\w+' "$folder/CMakeLists.txt" | sed 's|^|pkg/|')
  done
  printf '%s\n' "${!seen[@]}"
}

for folder in pkg/* cmd/*; do
  refuse "$folder includes what its CMakeLists.txt does not link:" < <(
    includes "$folder" | grep -vE " ($(linked "$folder" | paste -sd '|'))/"
  )
done

# The folders of the core count one by one. scheduler.cc stands above them all, and the other files
# beside it below.
refuse "These folders include each other in a circle:" < <(
  includes pkg cmd | grep -v '^pkg/core/scheduler.cc ' |
    sed -E 's#(pkg/core/\w+|\w+/\w+)/\S+#\1#g' | sort -u | tsort 2>&1 >/dev/null
)

refuse "Of the core's folders, only policy/ is for use outside it:" < <(
  includes pkg cmd | grep -v '^pkg/core/' | grep -P ' pkg/core/(?!policy/)\w+/'
)

refuse "The core includes nothing above it:" < <(includes "${pure_folders[@]}" | grep -vE " $pure")

# A library's header has a dot or a slash in its name.
impure='#include <(.*[./].*|.*stream|cstdio|print|filesystem|ctime|random|thread|future|csignal)>|::now\(|getenv'
refuse "The core uses no library, does no I/O and reads no clock:" < <(
  grep -rnE --include='*.cc' --include='*.h' "$impure" "${pure_folders[@]}"
)

exit "$status"
