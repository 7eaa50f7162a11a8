#!/usr/bin/env bash
# Usage: ./dev bench [SCENARIO...] [OPTION...]
#
#   handover   12 tasks queue for one GPU on a real kubelet, beside Jobs
#   preemption a round takes a GPU from a long run, beside kube-scheduler's preemption of a Job
#   lending    how much of two GPUs' time is in use, with rounds and with resident workers
#   burst      500 tasks on 50 simulated nodes, beside Jobs
#   scale      5,000 nodes with 40,000 workers, and a tenth of that
#   churn      the controller's memory over 20,000 tasks
#   micro      placement, the choice of victims, and Rv1, in process
#
#   --rounds 3             how often the first four are run
#   --size 1.0             scales the number of tasks and nodes
#   --only NAME[,NAME]     of job, cpprest and curl
#
# With no SCENARIO it runs them all, for about two hours. The clusters ask for root.
# bench/README.md has the method.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/python.sh"
cd "$root"

scenarios=()
while [[ ${1:--} != -* ]]; do
  [[ $1 =~ ^(handover|preemption|lending|burst|scale|churn|micro)$ ]] || { usage >&2 && exit 2; }
  scenarios+=("$1") && shift
done
[[ ${1:-} != --help && ${1:-} != -h ]] || { usage && exit; }
((${#scenarios[@]} > 0)) || scenarios=(handover preemption lending burst scale churn micro)

python=$(find_python)
export TASKWORKER_CLUSTER=bench-$$
trap 'hack/cluster.sh down' EXIT

# Inside the cluster's network, so that no relay is measured.
on_cluster() {
  local options=(--nodes 0 --controllers serviceaccount-controller)
  case $1 in
    handover | preemption) options=(--nodes 1 --gpus 1 --controllers '*,-job-controller' --nvidia --agent) ;;
    lending) options=(--nodes 1 --agent) ;;
  esac
  hack/cluster.sh up "${options[@]}" >/dev/null
  hack/cluster.sh exec env INSIDE_CLUSTER_NETWORK=1 "TASKWORKER_CLUSTER=$TASKWORKER_CLUSTER" \
    "PYTHONPATH=$root/hack:$root" "$python" -u -m bench.main "$@"
  hack/cluster.sh down
}

need_test_tools
configure build "${optimised[@]}" -DBUILD_TESTING=ON
for scenario in "${scenarios[@]}"; do
  if [[ $scenario == micro ]]; then
    quietly cmake --build build --target placement_bench rv1_bench
    build/bench/placement_bench --benchmark_repetitions=5 --benchmark_report_aggregates_only
    build/bench/rv1_bench
  else
    quietly cmake --build build --target taskworker-{controller,agent,run} other-transports
    on_cluster "$scenario" "$@"
  fi
done
