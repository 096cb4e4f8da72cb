#!/usr/bin/env bash
# usage: hack/demo.sh run|up|down
# shellcheck source=hack/lib.sh
source "$(dirname "$0")/lib.sh"

program=$PWD/build/bin/demo
state=build/demo

# Sets `pid`. The command line tells our process from a later one with the same number.
is_up() {
  pid=$(cat "$state/pid" 2>/dev/null) && grep -qsFzx "$program" "/proc/$pid/cmdline"
}

# The last line that the cluster prints once it is ready.
kubeconfig() {
  sed -n 's/^KUBECONFIG=//p' "$state/log"
}

up() {
  if ! is_up; then
    build demo
    mkdir -p "$state"
    : >"$state/log"
    setsid "$program" up >>"$state/log" 2>&1 </dev/null &
    echo $! >"$state/pid"
    trap 'down; exit 130' INT TERM
    until [[ $(kubeconfig) ]]; do
      kill -0 $! 2>/dev/null || die "$(cat "$state/log")"
      sleep 0.2
    done
    # shellcheck disable=SC2016 # PATH is that of whoever sources the file.
    printf 'export KUBECONFIG=%q PATH=%q:"$PATH"\n' "$(kubeconfig)" "$PWD/$state/bin" >"$state/env"
    mkdir -p "$state/bin"
    ln -sf "$env_dir/bin/kubectl" "$PWD/build/bin/fairlead" "$state/bin"
  fi
  cat "$state/log"
}

down() {
  if is_up; then
    kill "$pid" # Its programs and files go with it.
    while is_up || [[ -e $(kubeconfig) ]]; do sleep 0.1; done
    echo "The demo cluster has stopped."
  fi
  rm -rf "$state"
}

case ${1:-} in
  run)
    build demo
    exec "$program" run
    ;;
  up | down) "$1" ;;
  *) die "usage: hack/demo.sh run|up|down" ;;
esac
