#!/usr/bin/env bash
# Usage: ./dev tool helm|promtool
#
# Prints where the program is. One that is not on PATH is fetched into the user's cache.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/fetch.sh"

readonly helm_version=4.2.0

# Older versions do not undo the earlier hooks of a refused uninstall.
helm_is_on_path() {
  have helm && [[ $(helm version --short) =~ ^v([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] > 3 || (BASH_REMATCH[1] == 3 && BASH_REMATCH[2] >= 19)))
}

fetch_official_helm() {
  local platform url
  platform=linux-$(go_architecture)
  url=${HELM_MIRROR:-https://get.helm.sh}/helm-v$helm_version-$platform.tar.gz
  need_programs curl
  say "fetching $url"
  download_verified "$url" .sha256sum "$1/helm.tar.gz" &&
    tar -C "$1" --strip-components 1 -xf "$1/helm.tar.gz" "$platform/helm" && rm "$1/helm.tar.gz"
}

fetch_helm_into() {
  fetch_from_conda_forge "$1" helm "kubernetes-helm=$helm_version" || fetch_official_helm "$1"
}

use_helm() {
  ! helm_is_on_path || return 0
  exclusively helm fill_once "$cache/helm-$helm_version" fetch_helm_into ||
    die "could not fetch Helm; put 3.19 or later on PATH, or set HELM_MIRROR"
  PATH=$cache/helm-$helm_version:$PATH
}

use_promtool() {
  ! have promtool || return 0
  [[ -d $unpacked/prometheus || -d $unpacked/promtool ]] || apt-cache show prometheus &>/dev/null ||
    exclusively apt apt_update
  # Newer distributions package it apart from the server.
  if apt-cache show promtool 2>/dev/null | grep -x 'Package: promtool' >/dev/null; then
    use_package promtool
  else
    use_package prometheus
  fi
}

[[ $# == 1 && $1 =~ ^(helm|promtool)$ ]] || { usage >&2 && exit 2; }
"use_$1"
command -v "$1"
