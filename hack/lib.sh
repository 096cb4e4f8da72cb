# shellcheck shell=bash
# Sourced by the other scripts. Leaves them in the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

env_dir=$(realpath -m "${FAIRLEAD_ENV:-.env}")
jobs=${JOBS:-$(nproc)}

die() {
  echo "$*" >&2
  exit 1
}

package_manager() {
  type -P micromamba || type -P mamba || type -P conda || die \
    "Fairlead takes its compiler, libraries and Kubernetes programs from conda-forge, and needs
micromamba, mamba or conda on PATH to fetch them. The smallest is micromamba, a single program:
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

# sync_environment FILE FOLDER SIZE brings the conda environment in that folder in line with the file.
sync_environment() {
  local installed=$2/environment.yml manager verb=create
  cmp -s "$1" "$installed" && return
  manager=$(package_manager)
  [[ -d $2/conda-meta ]] && verb=update
  echo "Installing the tools into $2 (about $3 the first time)" >&2
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
    "$manager" env "$verb" --quiet --prefix "$2" --file "$1" >&2
  cp "$1" "$installed"
}

# Puts the programs of environment.yml on PATH.
use_environment() {
  sync_environment environment.yml "$env_dir" "2 GB"
  export PATH=$env_dir/bin:$PATH
  export CCACHE_SLOPPINESS=pch_defines,time_macros # Or it caches nothing built with precompiled headers.
  export CCACHE_BASEDIR=$PWD # Lets checkouts share the cache.
}

# The same for the tests on a node, which are in Python.
use_python() {
  sync_environment test/e2e/node/environment.yml "$PWD/build/node/tools" "400 MB"
  export PATH=$PWD/build/node/tools/bin:$PATH PYTHONDONTWRITEBYTECODE=1
}

# unpack_debian FOLDER PACKAGE... needs no root. Of A/B it takes A if there is such a package, else B.
unpack_debian() {
  local work wanted file packages=()
  work=$(mktemp -d)
  local apt=(-qq -o "Dir::State::Lists=$work" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update >&2
  for wanted in "${@:2}"; do
    [[ $wanted == */* && $(apt-cache "${apt[@]}" show "${wanted%/*}" 2>/dev/null) == *Version:* ]] &&
      wanted=${wanted%/*}
    packages+=("${wanted#*/}")
  done
  (cd "$work" && apt-get "${apt[@]}" download "${packages[@]}" >&2)
  for file in "$work"/*.deb; do dpkg-deb --extract "$file" "$1"; done
  rm -rf "$work"
}

# conda-forge's Prometheus comes without promtool, so this takes Debian's.
use_promtool() {
  use_environment
  type -P promtool >/dev/null && return
  type -P apt-get >/dev/null ||
    die "The tests of the alerts need promtool on PATH: https://prometheus.io/download/"
  local root
  root=$(mktemp -d)
  unpack_debian "$root" promtool/prometheus
  mv "$root/usr/bin/promtool" "$env_dir/bin/"
  rm -rf "$root"
}

# conda-forge has no Chromium, so this takes the system's. The driver finds its browser by itself.
use_chromium() {
  type -P chromedriver >/dev/null && return
  if ((EUID != 0)) || ! type -P apt-get >/dev/null; then
    die "The tests of the web page need Chromium or Chrome, and its chromedriver on PATH.
On Debian: sudo apt-get install chromium chromium-driver"
  fi
  echo "Installing Debian's chromium and chromium-driver" >&2
  apt-get -qq update >&2
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
    chromium chromium-driver fonts-inter >/dev/null
}

# unpack_release COMMIT FOLDER prints the folder of the tools that build it.
unpack_release() {
  echo "Building the last release, which takes some minutes, once" >&2
  mkdir -p "$2"
  git archive "$1" | tar --extract --directory "$2" || die "Cannot unpack commit $1"
  if cmp -s {.,"$2"}/environment.yml; then echo "$env_dir"; else echo "$2/.env"; fi
}

configure() {
  use_environment
  [[ -f build/build.ninja ]] || cmake -S . -B build -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$env_dir" \
    -DCMAKE_CXX_COMPILER="$env_dir/bin/$(uname -m)-conda-linux-gnu-g++" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$env_dir/bin/ccache" >&2
}

# build TARGET...
build() {
  configure
  cmake --build build --parallel "$jobs" --target "$@" >&2
}

# sources [FOLDER...] lists the C++ files, each followed by a NUL.
sources() {
  (($#)) || set -- cmd pkg test
  find "$@" \( -name '*.cc' -o -name '*.h' \) -print0 | sort -z
}
