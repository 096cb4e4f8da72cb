#!/usr/bin/env bash
# usage: hack/pack-image.sh NAME:TAG ROOT CONFIG FILE
# Writes an image of one layer, which holds the folder ROOT, in the format of `docker save`. CONFIG is
# the JSON of its Entrypoint, User and so on. The same input gives the same bytes.
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

name=$1 root=$2 config=$3 file=$4
[[ $name =~ ^[a-z0-9][a-z0-9._:/-]*:[A-Za-z0-9_][A-Za-z0-9._-]*$ ]] ||
  die "The image needs a name with a tag, such as example.com/fairlead:0.2.0, not '$name'"
case $(uname -m) in
  x86_64) architecture=amd64 ;;
  aarch64) architecture=arm64 ;;
  *) die "No image can be made for $(uname -m)" ;;
esac

archive() {
  tar --create --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner --mode=a+rX "$@"
}

checksum() { sha256sum "$1" | cut -d ' ' -f 1; }

work=$(mktemp -d "$file.XXXXXX")
trap 'rm -rf "$work"' EXIT
archive --file "$work/layer.tar" --directory "$root" .
printf '{"architecture":"%s","os":"linux","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
  "$architecture" "$config" "$(checksum "$work/layer.tar")" >"$work/config.json"
printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$name" >"$work/manifest.json"
archive --file "$work/image.tar" --directory "$work" --mode=644 manifest.json config.json layer.tar
mv "$work/image.tar" "$file"
