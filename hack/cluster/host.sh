#!/usr/bin/env bash
# Runs as root on the host: creates, enters and removes a cluster's namespaces.
# Usage: host.sh STATE up SETTING=VALUE... | down | enter COMMAND... | exec COMMAND...
set -euo pipefail
source "$(dirname "$0")/../lib/common.sh"
source "$root/hack/cluster/state.sh"
source "$root/hack/cluster/cgroups.sh"
state=$1
umask 022

require_kernel_features() {
  require_cgroup_controllers
  unshare --mount --net --pid --cgroup --uts --fork true ||
    die "cannot create namespaces here; a container must be privileged to hold a cluster"
  unshare --net ip link add probe type bridge || die "the kernel lacks the 'bridge' module"
  unshare --net ip link add probe type veth || die "the kernel lacks the 'veth' module"
  [[ -e /dev/kmsg ]] || die "the kubelet needs /dev/kmsg"
  [[ $(stat -f -c %T "${state%/*}") != overlayfs ]] ||
    die "containerd cannot keep images on an overlay file system; mount a volume on ${state%/*}"
}

init_pid() { pgrep --parent "$(<"$state/init.pid")"; }

enter() {
  nsenter --target "$(init_pid)" --mount --net --pid "$root/hack/cluster/inside.sh" "$state" "$@"
}

down() {
  require_trusted_state
  ! is_up || kill_namespace "$state/init.pid"
  remove_cgroups ""
  return_borrowed_controllers
  rm -rf --one-file-system "$state"
}

abandon_start() {
  local status=$?
  trap '' INT TERM HUP
  # Above 128 it was a signal, and the logs would explain nothing.
  ((status > 128)) || tail -n 8 "$state"/logs/* "$state"/machines/*/*.log >&2 2>/dev/null || true
  down
}

up() {
  [[ ! -e $state ]] || down # left from before a reboot
  mkdir "$state"
  trap abandon_start EXIT
  trap 'exit 130' INT TERM HUP
  printf '%q\n' "$@" | sed 's/^/declare -g /' >"$state/settings"
  load_settings
  export PATH=$search_path
  require_kernel_features
  create_cluster_cgroups
  mkdir "$state"/{logs,machines,nodes}
  setsid unshare --mount --pid --fork --mount-proc --kill-child \
    "$python" -I "$root/hack/cluster/init.py" "$state" "$api_ip" &>"$state/logs/init.log" </dev/null &
  echo $! >"$state/init.pid"
  disown
  await_from "$(<"$state/init.pid")" "the cluster's first process" test -s "$state/port"
  enter up
  trap - EXIT
}

run_as_owner() {
  load_settings
  exec nsenter --target "$(init_pid)" --net --setuid "${owner%:*}" --setgid "${owner#*:}" \
    env "PATH=$search_path" "KUBECONFIG=$state/kubeconfig-inside" \
    "KUBECACHEDIR=$state/kubectl-cache" "$@"
}

case $2 in
  up) up "${@:3}" ;;
  down) down ;;
  enter) enter "${@:3}" ;;
  exec) run_as_owner "${@:3}" ;;
esac
