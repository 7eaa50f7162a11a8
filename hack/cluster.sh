#!/usr/bin/env bash
# Usage: ./dev cluster [--name NAME] COMMAND
#
# A throw-away Kubernetes cluster with real kubelets, in a network namespace with no route out.
# Its GPUs are advertised, not physical. Every node holds the image localhost/busybox:dev.
#
#   up [--nodes 2] [--gpus 2] [--controllers '*'] [--nvidia] [--agent]
#                           start it, with nodes n1, n2, ... that have that many GPUs each. With
#                           --nvidia, NVIDIA's device plugin finds them through a stand-in NVML.
#                           With --agent, each node runs build/bin/taskworker-agent, over that NVML
#   down                    remove it and all that it ran
#   list                    name the clusters on this machine
#   env                     print the shell lines that point kubectl and the controller at it
#   import ARCHIVE          load an image archive into every running node
#   exec COMMAND...         run a command in its network
#   node-exec NODE COMMAND...
#                           run a command as root on a node, such as: ctr -n k8s.io task ls
#
# Faults:
#   freeze NODE, thaw NODE  pause and resume the kubelet; its containers run on
#   partition NODE, heal NODE
#                           the same for its agent too, and its pods lose and regain their network
#   restart-kubelet NODE    kill the kubelet and start it again; its containers run on
#   restart-apiserver       kill the API server and start it again
#   stop NODE, start NODE   power off and on; starting a new name adds a node
#   reboot NODE             stop, then start with a new boot ID
#   replace NODE            give the name to a new machine with another system UUID; the old one
#                           loses its kubelet, keeps its containers and is now NODE-retired
#
# The agent:
#   start-agent NODE        start it afresh, also after each reboot
#   stop-agent NODE, kill-agent NODE
#                           end it with SIGTERM, or with SIGKILL
#   xid NODE INDEX CODE     have a GPU raise an Xid, such as 79
#   nvml NODE [LINE...]     set what else NVML shows; tests/nvml/nvml.cpp lists the lines
#
# With --nvidia:
#   gpus NODE MODEL...      give the node these GPUs, each a t4 or an a100
#   stop-plugin NODE, start-plugin NODE
#                           kill the device plugin, and start it afresh
#   start-dra NODE          run NVIDIA's DRA driver in the device plugin's place
#
# NAME defaults to $TASKWORKER_CLUSTER, or else "dev". Clusters run side by side.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
source "$root/hack/cluster/state.sh"
source "$root/hack/cluster/programs.sh"
source "$root/hack/lib/nvidia.sh"

name=${TASKWORKER_CLUSTER:-dev}
if [[ ${1:-} == --name && $# -ge 2 ]]; then
  name=$2
  shift 2
fi
[[ $name =~ ^[a-z0-9][a-z0-9-]{0,39}$ ]] ||
  die "a cluster's name is up to 40 lower-case letters, digits and dashes, not '$name'"
state=$state_prefix$name

on_host() { as_root "$root/hack/cluster/host.sh" "$state" "$@"; }
require_up() { is_up || die "cluster '$name' is not up; start it with: ./dev cluster --name $name up"; }

up() {
  local nodes=2 gpus=2 controllers='*' nvidia=false agent=false nvidia_dir='' nvml_dir=''
  while (($#)); do
    case $#:$1 in
      *:--nvidia) nvidia=true && shift && continue ;;
      *:--agent) agent=true && shift && continue ;;
      1:*) die "expected an option and its value, got only '$1'" ;;
      *:--nodes) nodes=$2 ;;
      *:--gpus) gpus=$2 ;;
      *:--controllers) controllers=$2 ;;
      *) die "unknown option '$1'; up takes --nodes, --gpus, --controllers, --nvidia and --agent" ;;
    esac
    shift 2
  done
  [[ $nodes =~ ^[0-9]$ ]] || die "--nodes takes 0 to 9, not '$nodes'"
  [[ $gpus =~ ^(0|[1-9][0-9]*)$ ]] || die "--gpus takes a whole number, not '$gpus'"
  ! is_up || die "cluster '$name' is already up; remove it with: ./dev cluster --name $name down"

  ! $agent || [[ -x $root/build/bin/taskworker-agent ]] || die "--agent needs it built; run: ./dev build"

  find_programs
  find_nvml
  if $nvidia; then
    ((gpus > 0)) || die "--nvidia needs --gpus of 1 or more"
    find_nvidia
  fi
  python=$(find_python)
  ((EUID == 0)) || say "the cluster's kubelets need root, so this runs sudo"
  on_host up "owner=$(id -u):$(id -g)" "nodes=$nodes" "gpus=$gpus" "controllers=$controllers" \
    "search_path=$PATH" "kubernetes_dir=$kubernetes_dir" "cni_dir=$cni_dir" "busybox=$busybox" \
    "python=$python" "nvidia_dir=$nvidia_dir" "nvml_dir=$nvml_dir" "agent=$agent"
  cat <<END
Cluster '$name' is up. Nodes: $nodes. GPUs on each: $gpus (advertised, not physical). To use it:

  eval "\$(./dev cluster --name $name env)"
  kubectl apply -f crds/
  build/bin/taskworker-controller --kubeconfig "\$KUBECONFIG"
END
}

list() {
  for state in "$state_prefix"*; do
    [[ -d $state ]] || continue
    echo "${state#"$state_prefix"} $(is_up && echo up || echo 'stopped (down removes its files)')"
  done
}

print_env() {
  load_settings
  printf 'export KUBECONFIG=%q\n' "$state/kubeconfig"
  printf 'export KUBECACHEDIR=%q\n' "$state/kubectl-cache" # or kubectl would write to ~/.kube
  printf 'export PATH=%q:%s\n' "$kubernetes_dir" "\"\$PATH\""
}

case $#:${1:-} in
  *:up) up "${@:2}" ;;
  1:down) [[ ! -e $state ]] || on_host down ;;
  1:list) list ;;
  1:env) require_up && print_env ;;
  2:import) require_up && on_host enter import <"$2" ;;
  1:exec | [12]:node-exec) die "$1 needs a command to run" ;;
  *:exec) require_up && on_host exec "HOME=$HOME" "${@:2}" ;;
  [12]:gpus) die "gpus needs a node and its models, as in: gpus n1 t4 a100" ;;
  *:gpus | 4:xid | 2:stop-plugin | 2:start-plugin | 2:start-dra) require_up && on_host enter "$@" ;;
  1:nvml) die "nvml needs a node" ;;
  *:nvml | 2:start-agent | 2:stop-agent | 2:kill-agent) require_up && on_host enter "$@" ;;
  *:node-exec | 1:restart-apiserver | 2:freeze | 2:thaw | 2:partition | 2:heal | 2:restart-kubelet | \
    2:stop | 2:start | 2:reboot | 2:replace) require_up && on_host enter "$@" ;;
  1:help | 1:-h | 1:--help) usage ;;
  *) usage >&2 && exit 2 ;;
esac
