# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $root and $cache
# Builds NVIDIA's device plugin, feature discovery and DRA driver from source, and our stand-in NVML.

readonly go_version=1.26.8 plugin_module=github.com/NVIDIA/k8s-device-plugin plugin_version=v0.20.2 \
  dra_module=sigs.k8s.io/dra-driver-nvidia-gpu dra_version=v0.0.0-20260501153326-b77ab3ca37c7

# From 1.21 on, Go fetches the version that a module needs. An older one can fetch that as a module.
have_recent_go() { [[ $(go env GOVERSION) =~ ^go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 21)); }

fetch_go_into() {
  (cd "$1" && GOMODCACHE=$1 GOFLAGS=-modcacherw go mod download \
    "golang.org/toolchain@v0.0.1-go$go_version.linux-$(go env GOARCH)") &&
    mv "$1"/golang.org/toolchain@* "$1/go" && rm -r "$1/cache" &&
    chmod +x "$1"/go/{bin,pkg/tool/*}/* && mv "$1"/go/src/{_,}go.mod
}

need_go() {
  need_programs go:golang-go
  ! have_recent_go || return 0
  exclusively go fill_once "$cache/go-$go_version" fetch_go_into || die "could not fetch Go $go_version"
  PATH=$cache/go-$go_version/go/bin:$PATH
}

# go_install PACKAGE@VERSION... FOLDER
go_install() {
  need_go
  say "building $1"
  # Unoptimised, which builds faster. NVML's symbols are found at run time. The DRA driver does not
  # start without its version.
  GOBIN=${*: -1} GOTOOLCHAIN=auto CGO_ENABLED=1 quietly go install -gcflags 'all=-N -l -dwarf=false' \
    -ldflags "-s -w -X $dra_module/internal/info.version=v26.4.0 '-extldflags=-Wl,--export-dynamic -Wl,--unresolved-symbols=ignore-in-object-files'" \
    "${@:1:$#-1}"
}

build_nvidia_into() {
  go_install "$plugin_module"/cmd/{nvidia-device-plugin,gpu-feature-discovery}@"$plugin_version" "$1" &&
    go_install "$dra_module/cmd/gpu-kubelet-plugin@$dra_version" "$1"
}

build_nvml_into() { c++ -std=c++20 -shared -fPIC -o "$1/libnvidia-ml.so.1" "$root/tests/nvml/nvml.cpp"; }

# Sets nvidia_dir.
find_nvidia() {
  need_programs c++:g++
  nvidia_dir=$cache/nvidia-$plugin_version-${dra_version##*-}
  exclusively nvidia fill_once "$nvidia_dir" build_nvidia_into || die "could not build NVIDIA's programs"
}

# Sets nvml_dir.
find_nvml() {
  need_programs c++:g++
  nvml_dir=$cache/nvml-$(sha256sum <"$root/tests/nvml/nvml.cpp" | cut -c-12)
  exclusively nvml fill_once "$nvml_dir" build_nvml_into || die "could not build the stand-in NVML"
}
