#!/usr/bin/env bash
# usage: test/e2e/tutorial/run.sh PAGE
#
# Runs the code blocks of a Markdown page in order, in one shell. build/bin/demo must be built.
#   ```sh       Commands that must succeed. The page does not show their output.
#   ```console  Lines that start with "$ " are commands, each followed by what it must print.
# A command that only reads is repeated until it prints that, for up to PATIENCE (30) seconds.
checkout=$(realpath "$(dirname "$0")/../../..")
page=${1:?usage: test/e2e/tutorial/run.sh PAGE}
mapfile -t lines <"$page" || exit
# shellcheck source=hack/lib.sh
source "$checkout/hack/lib.sh"

readonly only_reads='^(fairlead (queues|apps|nodes|explain)|kubectl (-n [a-z-]+ )?(get|events))( |$)'
readonly corrected=$checkout/build/tutorial.md # The page, with what was really printed.
scratch=$(mktemp -d)
readonly output=$scratch/output
running=   # The place of the commands that run now.
compared=0
wrong=0
exec 3>&2 # For reports, while a command's output goes to the file.

# A stand-in for the checkout, so that the page's `make up` and `make down` leave a developer's own
# cluster alone. Building does nothing there.
enter_scratch_checkout() {
  mkdir -p "$scratch"/{hack,build}
  ln -s "$checkout"/{Makefile,environment.yml,deploy} "$scratch"
  ln -s "$checkout"/hack/{demo,lib}.sh "$scratch/hack"
  ln -s "$checkout/build/bin" "$scratch/build"
  ln -s "$(type -P true)" "$scratch/hack/build.sh"
  cd "$scratch"
  # Until the page sets its own, kubectl must find no cluster of the developer's.
  export FAIRLEAD_ENV=$env_dir KUBECONFIG=$scratch/no-kubeconfig KUBECACHEDIR=$scratch/cache
  unset MAKEFLAGS MAKELEVEL
}

clean_up() {
  [[ -z $running ]] || printf '%s: stopped in these commands, which printed:\n%s\n' "$running" "$(<"$output")" >&3
  [[ ! -d $scratch/build/demo ]] || "$scratch/hack/demo.sh" down >/dev/null
  rm -rf "$scratch"
}

# Hides what differs from run to run: the widths of columns, ages and the usage that grows with them,
# and the ends of generated names.
normalized() {
  sed -E -e 's/ +/ /g; s/ $//' \
    -e 's/^Age: [0-9hms]+$/Age: AGE/' \
    -e 's/[0-9.]+ (vcore|GiB)-seconds/N \1-seconds/g' \
    -e 's/-[bcdfghjklmnpqrstvwxz2456789]{5}\b/-xxxxx/g' <<<"$1"
}

# run_block LINE COMMANDS. A failure ends the test, through `set -e`.
run_block() {
  running=$page:$1
  eval "$2" >"$output" 2>&1 </dev/null
  running=
}

# check_command LINE COMMAND SHOWN
check_command() {
  local deadline=$SECONDS status printed
  [[ ! $2 =~ $only_reads ]] || deadline=$((SECONDS + ${PATIENCE:-30}))
  compared=$((compared + 1))
  while true; do
    status=0
    printed=$(eval "$2" 2>&1 </dev/null) || status=$?
    if [[ $status == 0 && $(normalized "$printed") == "$(normalized "$3")" ]]; then
      [[ -z $3 ]] || printf '%s\n' "$3" >>"$corrected"
      echo "ok  $page:$1: $2"
      return
    fi
    ((SECONDS < deadline)) || break
    sleep 0.2
  done
  wrong=$((wrong + 1))
  [[ -z $printed ]] || printf '%s\n' "$printed" >>"$corrected"
  printf '\nWRONG  %s:%s: %s (exit status %s)\n' "$page" "$1" "$2" "$status" >&3
  diff -U 99 --label "the page" --label "the command" <(normalized "$3") <(normalized "$printed") >&3 || true
}

# Both of these start at the block's first line, `at`, and leave it at the closing fence.
read_sh_block() {
  local first=$at commands=
  while [[ ${lines[at]} != '```' ]]; do commands+=${lines[at++]}$'\n'; done
  printf %s "$commands" >>"$corrected"
  run_block $((first + 1)) "$commands"
}

read_console_block() {
  local first shown
  while [[ ${lines[at]} != '```' ]]; do
    [[ ${lines[at]} == '$ '* ]] || die "$page:$((at + 1)): a console block must start with a command"
    first=$((at++))
    shown=
    while [[ ${lines[at]} != '```' && ${lines[at]} != '$ '* ]]; do shown+=${lines[at++]}$'\n'; done
    printf '%s\n' "${lines[first]}" >>"$corrected"
    check_command $((first + 1)) "${lines[first]#'$ '}" "${shown%$'\n'}"
  done
}

trap clean_up EXIT
(($(printf '%s\n' "${lines[@]}" | grep -c '```') % 2 == 0)) || die "$page: a code block is not closed"
enter_scratch_checkout
: >"$corrected"
for ((at = 0; at < ${#lines[@]}; ++at)); do
  printf '%s\n' "${lines[at]}" >>"$corrected"
  [[ ${lines[at]} == *'```'* ]] || continue
  case ${lines[at++]} in
    '```sh') read_sh_block ;;
    '```console') read_console_block ;;
    *) die "$page:$at: only sh and console blocks with no indent can be run" ;;
  esac
  printf '%s\n' "${lines[at]}" >>"$corrected"
done

((compared > 0)) || die "$page shows no command's output"
((wrong == 0)) || die "
$wrong of $compared commands did not print what $page shows. If the commands are right, take
their output into the page, and then check the text around it:
  cp build/tutorial.md $page"
echo "All $compared commands printed what $page shows, in $SECONDS s."
