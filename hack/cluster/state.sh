# shellcheck shell=bash
# A cluster's folder, $state, and its addresses.
#
#   settings           what `up` was told and the programs it found
#   init.pid, port     the process that holds the namespaces, and where it listens on loopback
#   kubeconfig         for use on the host; kubeconfig-inside is for the cluster's own network
#   pki/, logs/        certificates; the control plane's logs
#   machines/NUMBER/   one machine's disk and logs
#   nodes/NAME         a link to the machine that has this name

# shellcheck disable=SC2034 # for the scripts that source this one
declare -r state_prefix=/var/tmp/taskworker-cluster- \
  api_ip=198.51.100.1 service_range=198.51.100.0/24 node_ip=192.0.2.1 image=localhost/busybox:dev
declare -g state owner nodes gpus controllers search_path kubernetes_dir cni_dir busybox python \
  nvidia_dir nvml_dir agent

# Root acts on what the folder says, and anyone can create a name in /var/tmp.
require_trusted_state() {
  [[ $(stat -c %u:%F "$state") == 0:directory ]] || die "$state was not made by ./dev cluster"
}

load_settings() {
  require_trusted_state
  # shellcheck source=/dev/null
  source "$state/settings"
}

# is_running PID_FILE ARGUMENT: the argument tells our process from a later one with its ID.
is_running() { [[ -s $1 ]] && grep -qszxF -- "$2" "/proc/$(<"$1")/cmdline"; }
is_up() { is_running "$state/init.pid" "$state"; }

# await WHAT COMMAND...: tries for two minutes, which a busy machine can need.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "gave up waiting for $1"
    sleep 0.1
  done
}

# The main thread is a zombie while the others, and so its sockets, are still there.
has_exited() { ! grep -qs '^State:\s*[^Z[:space:]]' "/proc/$1"/task/*/status; }

# await_from PID WHAT COMMAND...: gives up at once if the process that should bring it ends.
await_from() {
  await "$2" has_exited_or "$1" "${@:3}"
  ! has_exited "$1" || die "$2 did not start"
}
has_exited_or() { has_exited "$1" || "${@:2}"; }

kill_and_await() {
  kill -KILL "$1" 2>/dev/null || return 0
  await "process $1 to end" has_exited "$1"
}

# kill_namespace PID_FILE: ends the PID 1 under that `unshare`, and so all in its namespace.
kill_namespace() {
  local parent
  parent=$(<"$1")
  pkill -KILL --parent "$parent" || kill -KILL "$parent" 2>/dev/null || true
  await "the processes under $parent to end" has_exited "$parent"
  rm -f "$1"
}
