# shellcheck shell=bash
# shellcheck disable=SC2154 # state.sh sets the settings
# Runs NVIDIA's programs on a node. Each function takes a node's name.

# Memory in MiB, compute capability and name.
declare -rA gpu_models=([t4]='15360 7.5 Tesla T4' [a100]='81920 8.0 NVIDIA A100-SXM4-80GB')

require_nvidia() {
  [[ -n $nvidia_dir ]] || die "this needs a cluster that was started with --nvidia"
  require_powered "$1"
}

with_nvml() {
  node_exec "$1" env "LD_LIBRARY_PATH=$nvml_dir" "NVML_FOLDER=$state/nodes/$1" "NODE_NAME=$1" "${@:2}"
}

# install_gpus NODE MODEL...
install_gpus() {
  local model index=0
  for model in "${@:2}"; do [[ -v gpu_models[$model] ]] || die "'$model' is no model; use one of: ${!gpu_models[*]}"; done
  for model in "${@:2}"; do
    printf 'GPU-%08d-0000-0000-0000-%012d %s\n' "$(machine_of "$1")" $((index++)) "${gpu_models[$model]}"
  done >"nodes/$1/gpus"
}

# As Node Feature Discovery would, it copies the labels from their file to the Node.
label_gpus() {
  local labels=$state/nodes/$1/labels
  with_nvml "$1" "$nvidia_dir/gpu-feature-discovery" --oneshot --use-node-feature-api=false \
    --output-file "$labels" &>>"nodes/$1/feature-discovery.log" || die "$(tail -n 3 "nodes/$1/feature-discovery.log")"
  api "/api/v1/nodes/$1" --request PATCH --header 'Content-Type: application/merge-patch+json' --data "$(
    jq --raw-input --null-input '{metadata: {labels: [inputs | capture("(?<key>.*?)=(?<value>.*)")] | from_entries}}' "$labels"
  )" >/dev/null
}

ensure_gpus() {
  local models=()
  while ((${#models[@]} < gpus)); do models+=(t4); done
  [[ -e nodes/$1/gpus ]] || install_gpus "$1" "${models[@]}"
}

# start_daemon NODE NAME COMMAND...
start_daemon() {
  # shellcheck disable=SC2016 # for the shell on the node
  with_nvml "$1" setsid --fork sh -c 'echo $$ >"$0" && exec "$@"' "$state/nodes/$1/$2.pid" "${@:3}" </dev/null
}

# signal_daemon NODE NAME PROGRAM SIGNAL: fails unless it runs.
signal_daemon() {
  [[ -s nodes/$1/$2.pid ]] && node_exec "$1" grep -qsF "$3" "/proc/$(<"nodes/$1/$2.pid")/cmdline" &&
    node_exec "$1" kill "-$4" "$(<"nodes/$1/$2.pid")"
}

plugin_has_registered() { grep -q 'Registered device plugin' "nodes/$1/device-plugin.log"; }

stop_plugin() { signal_daemon "$1" plugin "$nvidia_dir" KILL || true; }

# start_plugin NODE LOG PROGRAM ARGUMENT...: in place of the one that runs.
start_plugin() {
  stop_plugin "$1"
  start_daemon "$1" plugin "$nvidia_dir/$3" "${@:4}" &>"nodes/$1/$2.log"
}

start_nvidia() {
  local count
  ensure_gpus "$1"
  count=$(wc -l <"nodes/$1/gpus")
  label_gpus "$1"
  start_plugin "$1" device-plugin nvidia-device-plugin
  await "the device plugin of $1 to start" plugin_has_registered "$1"
  await "the device plugin of $1" node_is "$1" \
    "[.status.capacity, .status.allocatable] | all(.[\"nvidia.com/gpu\"] == \"$count\")"
}

has_slice() { api "/apis/resource.k8s.io/v1/resourceslices?fieldSelector=spec.nodeName%3D$1" | jq --exit-status '.items[0]'; }

start_dra() {
  local driver=$state/nodes/$1/driver index
  # The files that it looks for, none of which it needs to work.
  mkdir -p "$driver"/{dev,usr/bin,usr/lib64}
  cp --remove-destination "$nvml_dir/libnvidia-ml.so.1" "$driver/usr/lib64"
  touch "$driver"/usr/{bin/nvidia-smi,lib64/libcuda.so.570.0.0}
  for ((index = 0; index < $(wc -l <"nodes/$1/gpus"); index++)); do
    [[ -e $driver/dev/nvidia$index ]] || mknod "$driver/dev/nvidia$index" c 1 3
  done
  start_plugin "$1" dra-driver gpu-kubelet-plugin --kubeconfig "$state/kubeconfig-inside" --image-name none \
    --{nvidia,container}-driver-root="$driver" --cdi-root /run/cdi --nvidia-cdi-hook-path /bin/true
  await "the DRA driver of $1" has_slice "$1"
}
