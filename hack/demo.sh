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

# The value of a line NAME=VALUE that the cluster has printed. KUBECONFIG is the last, once it is ready.
printed() {
  sed -n "s/^$1=//p" "$state/log"
}

# What `source build/demo/env` sets. The cluster's ports are picked as it starts, so the `fairlead` on
# that PATH adds --server to the commands that read the API.
# shellcheck disable=SC2016 # The variables are those of whoever uses the files.
write_env() {
  local name
  for name in KUBECONFIG FAIRLEAD_URL FAIRLEAD_QUEUES; do
    printf 'export %s=%q\n' "$name" "$(printed "$name")"
  done >"$state/env"
  printf 'export PATH=%q:"$PATH"\n' "$PWD/$state/bin" >>"$state/env"

  rm -rf "${state:?}/bin"
  mkdir "$state/bin"
  ln -s "$env_dir/bin/kubectl" "$state/bin"
  cat >"$state/bin/fairlead" <<END
#!/usr/bin/env bash
if [[ \${1:-} =~ ^(queues|apps|nodes|explain|usage)$ && \$* != *--server* ]]; then
  set -- "\$1" --server $(printed FAIRLEAD_URL) "\${@:2}"
fi
exec $(printf %q "$PWD/build/bin/fairlead") "\$@"
END
  chmod +x "$state/bin/fairlead"
}

up() {
  if ! is_up; then
    hack/build.sh demo
    use_environment
    mkdir -p "$state"
    : >"$state/log"
    setsid "$program" up >>"$state/log" 2>&1 </dev/null &
    echo $! >"$state/pid"
    trap 'down; exit 130' INT TERM
    until [[ $(printed KUBECONFIG) ]]; do
      kill -0 $! 2>/dev/null || die "$(cat "$state/log")"
      sleep 0.2
    done
    write_env
  fi
  cat "$state/log"
}

down() {
  if is_up; then
    kill "$pid" # Its programs and files go with it.
    while is_up || [[ -e $(printed KUBECONFIG) ]]; do sleep 0.1; done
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
