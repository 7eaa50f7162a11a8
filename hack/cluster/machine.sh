#!/usr/bin/env bash
# PID 1 of one machine: containerd and a kubelet. Its mounts are private, so the host's files and
# kernel settings stay as they are.
# Usage: machine.sh STATE NUMBER NODE
set -euo pipefail
source "$(dirname "$0")/../lib/common.sh"
source "$root/hack/cluster/state.sh"
source "$root/hack/cluster/cgroups.sh"
state=$1 number=$2 node=$3
load_settings
cd "$state/machines/$number"

mount_own_folders() {
  mkdir -p var/lib/kubelet/device-plugins var/log
  # Without a file here a restarted kubelet takes the GPUs away, and rejects the pods that use them.
  touch var/lib/kubelet/device-plugins/advertised
  mount -t tmpfs tmpfs /run
  mount --bind var/lib /var/lib
  mount --bind var/log /var/log
  mount --make-rshared /
}

# mask FILE TEXT: this machine alone reads TEXT there.
mask() {
  [[ -e $1 ]] || return 0
  local copy
  copy=$(mktemp /run/mask.XXXXXX)
  echo "$2" >"$copy"
  chmod 644 "$copy"
  mount --bind "$copy" "$1"
}

assume_identity() {
  echo "$node" >/proc/sys/kernel/hostname
  if [[ ! -e /etc/machine-id ]]; then
    mkdir /run/etc && touch /run/etc/machine-id
    mount -t overlay -o lowerdir=/run/etc:/etc overlay /etc
  fi
  # The kubelet's systemUUID is the firmware's if there is one, and else the machine ID.
  mask /sys/class/dmi/id/product_uuid "$(<system-uuid)"
  mask /etc/machine-id "$(tr -d - <system-uuid)"
  mask /proc/sys/kernel/random/boot_id "$(<boot-id)"
}

# The kubelet rewrites these unless it reads the values that it wants.
shield_kernel_settings() {
  local setting
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    mask "/proc/sys/${setting%=*}" "${setting#*=}"
  done
}

start_containerd() {
  mkdir -p cni
  cat >cni/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "pods$number", "isGateway": true,
  "ipam": {"type": "host-local", "dataDir": "/run/cni-ipam", "subnet": "198.18.$number.0/24",
           "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
  # In place of NVIDIA's container runtime: one that adds an empty device file, and no GPU.
  jq --null-input '{ociVersion: "1.0.2", process: {cwd: "/"}, root: {path: "rootfs"},
    linux: {namespaces: [{type: ("pid", "ipc", "uts", "mount", "network")}]},
    mounts: [{type: "proc", destination: "/proc"}, {type: "tmpfs", destination: "/dev"},
      {type: "devpts", destination: "/dev/pts", options: ["newinstance"]},
      {type: "bind", source: "/dev/null", destination: "/dev/nvidiactl", options: ["bind"]}]
      | map({source: .type} + .)}' >nvidia.json
  # Version 2 is the one format that containerd 1.6 to 2.x all read.
  cat >containerd.toml <<END
version = 2
root = "$PWD/containerd"
[plugins."io.containerd.internal.v1.opt"]
  path = "/var/lib/containerd-opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$image"
  restrict_oom_score_adj = true # needed without CAP_SYS_RESOURCE
  disable_apparmor = true
  disable_hugetlb_controller = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.nvidia]
  runtime_type = "io.containerd.runc.v2"
  base_runtime_spec = "$PWD/nvidia.json"
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "$cni_dir"
  conf_dir = "$PWD/cni"
END
  containerd --config containerd.toml &>>containerd.log &
  await_from $! containerd test -S /run/containerd/containerd.sock
  ctr -n k8s.io images import "$state/busybox.tar"
}

run_kubelet() {
  # It listens only in the cluster's network, hence no authentication.
  cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
tlsCertFile: $state/pki/apiserver.crt
tlsPrivateKeyFile: $state/pki/apiserver.key
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
cgroupDriver: cgroupfs
cgroupsPerQOS: true
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
port: $((10250 + number))
healthzPort: 0
oomScoreAdj: 0
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
resolvConf: ""
nodeLeaseDurationSeconds: 12
END
  kubelet --config kubelet.yaml --kubeconfig "$state/kubeconfig-inside" \
    --hostname-override "$node" --node-ip "$node_ip" &>>kubelet.log
}

# Only now, because on v2 the `unshare` above us would keep this cgroup from delegating.
if [[ ${4:-} != joined ]]; then
  join_machine_cgroups "$number"
  exec unshare --cgroup "$0" "$@" joined
fi
mount_own_cgroups
mount_own_folders
assume_identity
shield_kernel_settings
start_containerd
# A kubelet that starts too early backs off for seconds.
until [[ -e $state/apiserver-started ]]; do sleep 0.1; done
until [[ -e retired ]]; do
  run_kubelet || sleep 0.5
done
wait
