#!/usr/bin/env bash
# Runs as root inside a cluster's namespaces, so whatever it starts ends with the cluster.
# Usage: inside.sh STATE COMMAND [ARGUMENT...]
set -euo pipefail
source "$(dirname "$0")/../lib/common.sh"
source "$root/hack/lib/image.sh"
source "$root/hack/cluster/state.sh"
source "$root/hack/cluster/cgroups.sh"
source "$root/hack/cluster/credentials.sh"
source "$root/hack/cluster/control-plane.sh"
source "$root/hack/cluster/image.sh"
source "$root/hack/cluster/nodes.sh"
source "$root/hack/cluster/nvidia.sh"
source "$root/hack/cluster/agent.sh"
state=$1
load_settings
export PATH=$search_path
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY # there is no route to one
export LIBMOUNT_UTAB=$state/utab # or mount would keep its notes in the host's /run
cd "$state"

up() {
  local number
  make_network
  make_credentials
  make_busybox_image
  # The machines boot while the API server does.
  for number in $(seq "$nodes"); do power_on "n$number"; done
  start_etcd
  start_apiserver
  touch apiserver-started
  start_controllers
  for number in $(seq "$nodes"); do
    await_node "n$number"
    ! wants_agent "n$number" || start_agent "n$number"
  done
  await "the default service account" api /api/v1/namespaces/default/serviceaccounts/default
}

case $2 in
  up) up ;;
  import) import_image ;;
  node-exec) node_exec "${@:3}" ;;
  freeze) signal_kubelet "$3" STOP ;;
  thaw) signal_kubelet "$3" CONT ;;
  partition) signal_kubelet "$3" STOP; signal_agent "$3" STOP || true; ip link set "pods$(machine_of "$3")" down ;;
  heal) ip link set "pods$(machine_of "$3")" up; signal_agent "$3" CONT || true; signal_kubelet "$3" CONT ;;
  restart-kubelet) restart_kubelet "$3" ;;
  restart-apiserver) restart_apiserver ;;
  start) start_node "$3" ;;
  stop) require_node "$3"; power_off "$3" ;;
  reboot) require_node "$3"; require_in_service "$3"; power_off "$3"; start_node "$3" ;;
  replace) replace_node "$3" ;;
  gpus) require_nvidia "$3"; install_gpus "${@:3}"; start_nvidia "$3" ;;
  start-agent) start_agent "$3" ;;
  stop-agent) require_powered "$3"; stop_agent "$3" TERM ;;
  kill-agent) require_powered "$3"; stop_agent "$3" KILL ;;
  nvml) require_node "$3"; printf '%s\n' "${@:4}" >"nodes/$3/draft"; mv "nodes/$3"/{draft,conditions/given} ;;
  xid) require_node "$3"; echo "$4 $5" >>"nodes/$3/xids" ;;
  stop-plugin) require_nvidia "$3"; stop_plugin "$3" ;;
  start-dra) require_nvidia "$3"; start_dra "$3" ;;
  start-plugin) require_nvidia "$3"; start_nvidia "$3" ;;
esac
