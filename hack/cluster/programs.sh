# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # it sets variables for its caller, and reads those of common.sh
# Finds the programs that a cluster runs, and fetches missing ones into the user's cache.

readonly kubernetes_version=1.34.3
readonly kubernetes_programs=(kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)
readonly kubernetes_cache=$cache/kubernetes-$kubernetes_version
readonly unpacked=$cache/debian

kubernetes_is_on_path() {
  local program version
  for program in "${kubernetes_programs[@]}"; do have "$program" || return 1; done
  version=$(kubelet --version)
  [[ $version =~ v1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 34)) && return
  say "ignoring $version on PATH: the cluster needs 1.34 or later"
  return 1
}

fetch_from_conda_forge() {
  local into=$1 client program
  client=$(command -v micromamba mamba conda | head -n 1)
  [[ -n $client ]] || return 1
  say "fetching Kubernetes $kubernetes_version from conda-forge"
  quietly "$client" create --yes --prefix "$into/conda" --override-channels --channel conda-forge \
    kubernetes-{server,node,client}="$kubernetes_version" || return 1
  for program in "${kubernetes_programs[@]}"; do mv "$into/conda/bin/$program" "$into" || return 1; done
  rm -rf "$into/conda"
}

fetch_official_release() {
  local into=$1 program url checksum
  url=${KUBERNETES_MIRROR:-https://dl.k8s.io/release}/v$kubernetes_version/bin/linux/$(go_architecture)
  local download=(curl --fail --silent --show-error --location --retry 2 --connect-timeout 20)
  say "fetching Kubernetes $kubernetes_version from $url"
  for program in "${kubernetes_programs[@]}"; do
    checksum=$("${download[@]}" "$url/$program.sha256") || return 1
    "${download[@]}" --output "$into/$program" "$url/$program" || return 1
    if ! sha256sum --check --status <<<"${checksum%% *}  $into/$program"; then
      say "$program does not match its published SHA-256"
      return 1
    fi
    chmod +x "$into/$program"
  done
}

fetch_kubernetes() {
  [[ ! -d $kubernetes_cache ]] || return 0
  local partial=$kubernetes_cache.partial
  rm -rf "$partial" && mkdir "$partial"
  if fetch_from_conda_forge "$partial" || fetch_official_release "$partial"; then
    mv "$partial" "$kubernetes_cache"
  else
    rm -rf "$partial"
    die "could not fetch Kubernetes; put ${kubernetes_programs[*]} on PATH, or set KUBERNETES_MIRROR"
  fi
}

# Installing these packages would start services, or push out Docker's containerd and the boot
# image's busybox. Their programs run just as well from a folder.
unpack_package() {
  local package=$1 partial=$unpacked/$1.partial
  [[ ! -d $unpacked/$package ]] || return 0
  have apt-get || die "please install the equivalent of Debian's package $package"
  say "unpacking $package into $unpacked"
  rm -rf "$partial" && mkdir -p "$partial" && cd "$partial" || return 1
  apt-get download "$package" >/dev/null 2>&1 || { apt_update && quietly apt-get download "$package"; } ||
    die "could not download the package $package"
  dpkg-deb --extract ./*.deb files && mv files "$unpacked/$package" && rm -r "$partial"
}

# use_package PACKAGE: puts its programs on PATH.
use_package() {
  exclusively apt unpack_package "$1" || exit
  PATH=$unpacked/$1/usr/bin:$unpacked/$1/usr/sbin:$unpacked/$1/bin:$PATH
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
