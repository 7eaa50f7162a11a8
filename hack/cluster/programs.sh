# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # it sets variables for its caller, and reads those of common.sh
# Finds the programs that a cluster runs, and fetches missing ones into the user's cache.

source "$root/hack/lib/fetch.sh"

readonly kubernetes_version=1.34.3
readonly kubernetes_programs=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)
readonly kubernetes_cache=$cache/kubernetes-$kubernetes_version

kubernetes_is_on_path() {
  local program version
  for program in "${kubernetes_programs[@]}"; do have "$program" || return 1; done
  version=$(kubelet --version)
  [[ $version =~ v1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 34)) && return
  say "ignoring $version on PATH: the cluster needs 1.34 or later"
  return 1
}

fetch_official_kubernetes() {
  local into=$1 program url
  url=${KUBERNETES_MIRROR:-https://dl.k8s.io/release}/v$kubernetes_version/bin/linux/$(go_architecture)
  say "fetching Kubernetes $kubernetes_version from $url"
  for program in "${kubernetes_programs[@]}"; do
    download_verified "$url/$program" .sha256 "$into/$program" || return 1
    chmod +x "$into/$program"
  done
}

fetch_kubernetes_into() {
  fetch_from_conda_forge "$1" "${kubernetes_programs[*]}" \
    kubernetes-{server,node,client}="$kubernetes_version" || fetch_official_kubernetes "$1"
}

fetch_kubernetes() {
  fill_once "$kubernetes_cache" fetch_kubernetes_into ||
    die "could not fetch Kubernetes; put ${kubernetes_programs[*]} on PATH, or set KUBERNETES_MIRROR"
}

find_cni_plugins() {
  local folder
  for folder in /usr/lib/cni /opt/cni/bin /usr/libexec/cni \
    "$unpacked"/containernetworking-plugins/usr/lib{,exec}/cni; do
    [[ -x $folder/bridge && -x $folder/host-local && -x $folder/loopback ]] || continue
    cni_dir=$folder
    return
  done
  return 1
}

# Extends PATH and sets kubernetes_dir, cni_dir and busybox.
find_programs() {
  [[ $(uname -s) == Linux ]] || die "the cluster needs Linux"
  PATH=$PATH:/usr/sbin:/sbin
  need_programs curl jq openssl ip:iproute2 pkill:procps nsenter:util-linux
  [[ -s /etc/ssl/certs/ca-certificates.crt ]] || need_packages ca-certificates

  have etcd || use_package etcd-server
  { have containerd && have ctr; } || use_package containerd
  have runc || { need_packages libseccomp2 && use_package runc; }
  # The test image holds this one file, so it must be linked statically.
  if ! have busybox || ldd "$(command -v busybox)" &>/dev/null; then use_package busybox-static; fi
  busybox=$(command -v busybox)
  find_cni_plugins || { use_package containernetworking-plugins && find_cni_plugins; } ||
    die "found no CNI plugins (bridge, host-local, loopback)"

  if ! kubernetes_is_on_path; then
    exclusively kubernetes fetch_kubernetes || exit
    PATH=$kubernetes_cache:$PATH
  fi
  kubernetes_dir=$(dirname "$(command -v kubectl)")
}
