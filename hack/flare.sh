#!/usr/bin/env bash
# Usage: hack/flare.sh [--torch | --no-cluster] PYTHON_ARGUMENT...
#
# Runs Python, with NVIDIA FLARE installed, in the network of a throw-away cluster that has one
# node, one advertised GPU and a worker image. FLARE listens on every address, and that network
# has no route out. FLARE_CLUSTER names a cluster to keep between runs, and FLARE_NODES gives it
# more such nodes. The cluster asks for root.
#
#   --torch        a Python that also has PyTorch and Lightning
#   --no-cluster   that Python, in a network that has loopback and nothing else
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
source "$root/hack/lib/torch.sh"
mode='' environment=''
if [[ ${1:-} == --torch || ${1:-} == --no-cluster ]]; then mode=$1 && shift; fi
(($# > 0)) || { usage >&2 && exit 2; }
cd "$root"

name=${FLARE_CLUSTER:-flare-$$}

cluster() { ./dev cluster --name "$name" "$@"; }

# Without bytecode, each of FLARE's many processes would spend seconds compiling.
settings=(-u PYTHONDONTWRITEBYTECODE -u PYTHONPYCACHEPREFIX "CI=${CI:-}" 'no_proxy=*'
  "PYTHONPATH=$root/clients/python/src:$root/e2e:$root/hack" OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1)

# python_inside ENVIRONMENT ARGUMENT...
python_inside() {
  cluster exec env "${settings[@]}" "PATH=$1/bin:$PATH" "TASKWORKER_CLUSTER=$name" \
    INSIDE_CLUSTER_NETWORK=1 "$1/bin/python" -u "${@:2}"
}

# Its processes have a namespace too, so none outlives it.
python_alone() {
  local namespaces=(--net --pid --mount-proc --kill-child)
  need_programs ip:iproute2 unshare:util-linux
  ((EUID == 0)) || namespaces+=(--map-root-user)
  # shellcheck disable=SC2016 # for the inner shell, which stays to reap orphans
  exec unshare "${namespaces[@]}" bash -c 'ip link set lo up && "$@"; exit' - \
    env "${settings[@]}" "PATH=$1/bin:$PATH" "$1/bin/python" -u "${@:2}"
}

make_image() { [[ -e $image ]] || python_inside "$venv" -m fedavg.image "$image"; }

start_cluster() {
  say "starting cluster '$name', with one advertised GPU a node"
  cluster up --nodes "${FLARE_NODES:-1}" --gpus 1 >/dev/null
  exclusively flare make_image
  cluster import "$image" >/dev/null
  quietly ./dev runner-image --program build/bin/taskworker-run "$scratch/runner.tar"
  cluster import "$scratch/runner.tar" >/dev/null
}

clean_up() {
  trap '' INT TERM HUP
  rm -r "$scratch"
  [[ -n ${FLARE_CLUSTER:-} ]] || cluster down
}

[[ -z $mode ]] || environment=$(torch_environment)
[[ $mode != --no-cluster ]] || python_alone "$environment" "$@"

[[ -x build/bin/taskworker-controller && -x build/bin/taskworker-run ]] || hack/build.sh >&2
# Most of it is never imported, and compiling it all would take longer than the example.
venv=$(cached_venv flare hack/flare-requirements.txt --no-compile)
image=$venv/image-$(sha256sum <hack/fedavg/image.py | cut -c-12).tar
scratch=$(mktemp -d)
trap clean_up EXIT
trap 'exit 130' INT TERM HUP
cluster env &>/dev/null || start_cluster
python_inside "${environment:-$venv}" "$@"
