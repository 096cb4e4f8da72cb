#!/usr/bin/env bash
# usage: hack/image-root.sh DIR, after a build. Fills DIR with all that the image holds: the installed
# program, and the parts of this system's glibc that it needs.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

[[ ${1:-} == /* ]] || die "usage: hack/image-root.sh DIR, where DIR is an absolute path"
root=$(realpath -m "$1")
hack/install.sh "$root/usr"
ldd "$root/usr/bin/fairlead" | sed -nE 's|^[^/]*(/.*) \(0x.*|\1|p' | grep -vF "$root/" |
  xargs cp --dereference --parents --target-directory="$root"
# The loader looks in /usr/lib by itself. To find the program's own folder it would need /proc.
mv "$root"/usr/lib/fairlead/* "$root/usr/lib/"
rmdir "$root/usr/lib/fairlead"
