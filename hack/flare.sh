#!/usr/bin/env bash
# Usage: hack/flare.sh PYTHON_ARGUMENT...
#
# Runs Python, with NVIDIA FLARE installed, in the network of a throw-away cluster that has one
# node, one advertised GPU and a worker image. FLARE listens on every address, and that network
# has no route out. FLARE_CLUSTER names a cluster to keep between runs. The cluster asks for root.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
(($# > 0)) || { usage >&2 && exit 2; }
cd "$root"

name=${FLARE_CLUSTER:-flare-$$}

cluster() { ./dev cluster --name "$name" "$@"; }

# Without bytecode, each of FLARE's many processes would spend seconds compiling.
python_inside() {
  cluster exec env -u PYTHONDONTWRITEBYTECODE -u PYTHONPYCACHEPREFIX \
    "PYTHONPATH=$root/clients/python/src:$root/e2e:$root/hack" "CI=${CI:-}" \
    "TASKWORKER_CLUSTER=$name" INSIDE_CLUSTER_NETWORK=1 OPENBLAS_NUM_THREADS=1 \
    no_proxy='*' "$venv/bin/python" -u "$@"
}

make_image() { [[ -e $image ]] || python_inside -m fedavg.image "$image"; }

start_cluster() {
  say "starting cluster '$name', with one advertised GPU"
  cluster up --nodes 1 --gpus 1 >/dev/null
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

[[ -x build/bin/taskworker-controller && -x build/bin/taskworker-run ]] || hack/build.sh >&2
# Most of it is never imported, and compiling it all would take longer than the example.
venv=$(cached_venv flare hack/flare-requirements.txt --no-compile)
image=$venv/image-$(sha256sum <hack/fedavg/image.py | cut -c-12).tar
scratch=$(mktemp -d)
trap clean_up EXIT
trap 'exit 130' INT TERM HUP
cluster env &>/dev/null || start_cluster
python_inside "$@"
