# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the settings
# Runs this checkout's agent on a node, as a plain process. Each function takes a node's name.

readonly agent_program=$root/build/bin/taskworker-agent

wants_agent() { [[ $agent == true || -e nodes/$1/agent.pid ]]; }

# signal_agent NODE SIGNAL
signal_agent() { signal_daemon "$1" agent "$agent_program" "$2"; }

agent_has_ended() { ! signal_agent "$1" 0; }

# stop_agent NODE SIGNAL
stop_agent() {
  signal_agent "$1" "$2" || return 0
  await "the agent of $1 to end" agent_has_ended "$1"
}

agent_serves() { grep -qE 'Serving|NotClean' "nodes/$1/agent.log"; }

has_report_kind() { api /apis/taskworker.dev/v1alpha1/nodereports; }

start_agent() {
  require_powered "$1"
  has_report_kind &>/dev/null || kubectl --kubeconfig kubeconfig-inside apply -f "$root/crds" >/dev/null
  await "the CRDs" has_report_kind
  stop_agent "$1" KILL
  ensure_gpus "$1"
  start_daemon "$1" agent "$agent_program" --node "$1" --kubeconfig "$state/kubeconfig-inside" \
    --log-level debug &>"nodes/$1/agent.log"
  await "the agent of $1" agent_serves "$1"
  await "the permits of $1" node_is "$1" '.status.allocatable["taskworker.dev/permit"] // "0" | . != "0"'
}
