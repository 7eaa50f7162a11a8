# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the addresses and settings
# Starts, stops and breaks nodes. Each function takes a node's name.

machine_of() { basename "$(readlink "nodes/$1")"; }
is_powered() { is_running "nodes/$1/pid" "$state"; }
init_of() { pgrep --parent "$(<"nodes/$1/pid")"; }
kubelet_of() { pgrep --exact --parent "$(init_of "$1")" kubelet; }

require_node() { [[ -L nodes/$1 ]] || die "there is no node '$1'; there are: $(cd nodes && echo *)"; }
require_powered() { require_node "$1" && { is_powered "$1" || die "node '$1' is stopped"; }; }
require_in_service() { [[ ! -e nodes/$1/retired ]] || die "'$1' has no kubelet; it can only be stopped"; }

new_machine() {
  [[ $1 =~ ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$ ]] || die "'$1' is not a valid node name"
  local number=1
  while [[ -e machines/$number ]]; do ((++number)); done
  mkdir -p "machines/$number/conditions"
  cat /proc/sys/kernel/random/uuid >"machines/$number/system-uuid"
  ln -s "../machines/$number" "nodes/$1"
}

power_on() {
  [[ -L nodes/$1 ]] || new_machine "$1"
  cat /proc/sys/kernel/random/uuid >"nodes/$1/boot-id"
  setsid unshare --mount --uts --pid --fork --mount-proc --kill-child \
    "$root/hack/cluster/machine.sh" "$state" "$(machine_of "$1")" "$1" &>>"nodes/$1/boot.log" </dev/null &
  echo $! >"nodes/$1/pid"
}

power_off() {
  ! is_powered "$1" || kill_namespace "nodes/$1/pid"
  remove_cgroups "$(machine_of "$1")"
}

# node_is NODE JQ_CONDITION
node_is() { api "/api/v1/nodes/$1" | jq --exit-status "$2"; }

kubelet_answers() {
  curl --disable --fail --insecure --noproxy '*' --max-time 5 \
    "https://$node_ip:$((10250 + $(machine_of "$1")))/healthz"
}

# Allocatable too, or it would follow only with the kubelet's next report.
advertise_gpus() {
  local count="{\"nvidia.com/gpu\": \"$gpus\"}"
  api "/api/v1/nodes/$1/status" --request PATCH --header 'Content-Type: application/merge-patch+json' \
    --data "{\"status\": {\"capacity\": $count, \"allocatable\": $count}}"
}

await_node() {
  await_from "$(<"nodes/$1/pid")" "the kubelet of $1" kubelet_answers "$1"
  await "$1 to register" node_is "$1" ".status.nodeInfo.bootID == \"$(<"nodes/$1/boot-id")\""
  if [[ -n $nvidia_dir ]]; then
    start_nvidia "$1"
  elif ((gpus > 0)); then
    await "$1 to take its GPUs" advertise_gpus "$1"
  fi
  await "$1 to be ready" node_is "$1" 'any(.status.conditions[]; .type == "Ready" and .status == "True")
    and all(.spec.taints[]?; .key | test("/(not-ready|unreachable)$") | not)'
}

start_node() {
  require_in_service "$1"
  ! is_powered "$1" || die "node '$1' is already running"
  power_on "$1"
  await_node "$1"
  ! wants_agent "$1" || start_agent "$1"
}

signal_kubelet() {
  require_powered "$1"
  require_in_service "$1"
  await "the kubelet of $1" kubelet_of "$1"
  kill "-$2" "$(kubelet_of "$1")"
}

# The machine starts it again, unless it is retired.
kill_kubelet() {
  local pid
  pid=$(kubelet_of "$1") || return 0
  kill_and_await "$pid"
}

restart_kubelet() {
  require_powered "$1"
  require_in_service "$1"
  kill_kubelet "$1"
  await_node "$1"
}

replace_node() {
  require_node "$1"
  require_in_service "$1"
  ! is_powered "$1-retired" || die "the last '$1-retired' still runs; stop it first"
  touch "nodes/$1/retired"
  ! is_powered "$1" || kill_kubelet "$1"
  mv --no-target-directory "nodes/$1" "nodes/$1-retired"
  start_node "$1"
}

node_exec() {
  require_powered "$1"
  nsenter --target "$(init_of "$1")" --mount --pid --uts "${@:2}"
}

# Reads the archive from standard input.
import_image() {
  local link
  cat >import.tar
  for link in nodes/*; do
    ! is_powered "${link#*/}" || node_exec "${link#*/}" ctr -n k8s.io images import "$state/import.tar"
  done
  rm import.tar
}
