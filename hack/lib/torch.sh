# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $root and $cache
# Keeps a Python with FLARE, PyTorch for the CPU and Lightning in the user's cache.

readonly torch_version=2.13.0 torchvision_version=0.28.0
readonly torch_requirements=("$root/hack/flare-requirements.txt" "$root/hack/torch-requirements.txt")

# PyPI's own PyTorch brings gigabytes of CUDA libraries.
install_torch() {
  local client
  client=$(command -v micromamba mamba conda | head -n 1) || true
  if [[ -n $client ]]; then
    quietly "$client" create --yes --prefix "$1" --override-channels --channel conda-forge \
      python=3.12 pip "pytorch-cpu=$torch_version" "torchvision=$torchvision_version"
  else
    make_venv "$(find_python)" "$1" hack/flare-requirements.txt --no-compile &&
      quietly "$1/bin/python" -m pip install --index-url https://download.pytorch.org/whl/cpu \
        "torch==$torch_version" "torchvision==$torchvision_version"
  fi
}

make_torch_environment() {
  [[ ! -e $1/has-torch ]] || return 0
  say "installing PyTorch, Lightning and FLARE into $1"
  rm -rf "$1"
  install_torch "$1" &&
    quietly "$1/bin/python" -m pip install --no-compile "${torch_requirements[@]/#/--requirement=}" &&
    touch "$1/has-torch"
}

# Prints its folder, after making it if need be.
torch_environment() {
  local folder
  folder=$cache/torch-$torch_version-$(cat "${torch_requirements[@]}" | sha256sum | cut -c-12)
  exclusively torch make_torch_environment "$folder" || die "could not install PyTorch"
  echo "$folder"
}
