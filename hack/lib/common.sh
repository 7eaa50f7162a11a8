# shellcheck shell=bash
# What every script needs: the main folders, messages, root and Debian packages.

root=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/taskworker
# shellcheck disable=SC2034 # for the scripts that source this one
readonly root cache

say() { echo "dev: $*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }
go_architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

# Prints the comment at the top of the running script.
usage() { sed -n '1d; /^#/!q; s/^# \?//p' "$0"; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    have sudo || die "this step needs root, and sudo is not installed: $*"
    sudo "$@"
  fi
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  local output status=0
  output=$("$@" 2>&1) || status=$?
  ((status == 0)) || echo "$output" >&2
  return "$status"
}

# exclusively LOCK COMMAND...: stages run side by side and share the cache.
exclusively() {
  mkdir -p "$cache"
  (flock 9 && "${@:2}") 9>"$cache/$1.lock"
}

# One unreachable third-party source fails the update, yet leaves the rest usable.
apt_update() { quietly as_root apt-get update || say "apt-get update failed; using the lists at hand"; }

apt_install() {
  have apt-get || die "please install the equivalent of these Debian packages: $*"
  say "installing $*"
  apt_update
  quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-remove \
    --no-install-recommends -o DPkg::Lock::Timeout=300 "$@" || die "could not install $*"
}

# need_programs PROGRAM[:PACKAGE]...: installs the packages of those that are not on PATH.
need_programs() {
  local entry missing=()
  for entry; do have "${entry%:*}" || missing+=("${entry#*:}"); done
  ((${#missing[@]} == 0)) || exclusively apt apt_install "${missing[@]}"
}

# need_packages PACKAGE...: without dpkg, CMake names whatever is missing.
need_packages() {
  have dpkg-query || return 0
  local package missing=()
  for package; do
    [[ $(dpkg-query --show -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} == 0)) || exclusively apt apt_install "${missing[@]}"
}
