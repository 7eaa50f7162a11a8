# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $cache
# Brings programs into the user's cache without installing them.

readonly unpacked=$cache/debian

# fill_once FOLDER COMMAND...: unless FOLDER exists, has the command fill it, whole or not at all.
fill_once() {
  [[ ! -d $1 ]] || return 0
  rm -rf "$1.partial" && mkdir -p "$1.partial"
  "${@:2}" "$1.partial" && mv "$1.partial" "$1" && return
  rm -rf "$1.partial"
  return 1
}

# fetch_from_conda_forge FOLDER "PROGRAM..." PACKAGE...: fails if there is no conda client.
fetch_from_conda_forge() {
  local into=$1 client program
  client=$(command -v micromamba mamba conda | head -n 1)
  [[ -n $client ]] || return 1
  say "fetching ${*:3} from conda-forge"
  quietly "$client" create --yes --prefix "$into/conda" --override-channels --channel conda-forge \
    "${@:3}" || return 1
  for program in $2; do mv "$into/conda/bin/$program" "$into" || return 1; done
  rm -rf "$into/conda"
}

# download_verified URL SUFFIX FILE: the URL with that suffix has the file's SHA-256.
download_verified() {
  local checksum download=(curl --fail --silent --show-error --location --retry 2 --connect-timeout 20)
  checksum=$("${download[@]}" "$1$2") || return 1
  "${download[@]}" --output "$3" "$1" || return 1
  sha256sum --check --status <<<"${checksum%% *}  $3" && return
  say "${1##*/} does not match its published SHA-256"
  return 1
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
