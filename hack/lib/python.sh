# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $root and $cache
# Finds a recent Python, and keeps the pinned tools in a virtual environment in the user's cache.

# Prints the interpreter itself, not a version manager's shim.
find_python() {
  local candidate
  need_programs python3
  for candidate in python3 /usr/bin/python3; do
    "$candidate" -c 'import sys; assert sys.version_info >= (3, 10); print(sys.executable)' \
      2>/dev/null && return
  done
  die "Python 3.10 or later is needed"
}

make_venv() {
  local python=$1 venv=$2 requirements=$3
  [[ ! -e $venv/complete ]] || return 0
  "$python" -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  say "installing $requirements into $venv"
  quietly "$python" -m venv --clear "$venv" &&
    quietly "$venv/bin/pip" install "${@:4}" --requirement "$root/$requirements" &&
    touch "$venv/complete"
}

# cached_venv NAME REQUIREMENTS [PIP_OPTION...]: prints its folder, after making it if need be.
cached_venv() {
  local python venv
  python=$(find_python) || exit
  venv=$cache/$1-$(cat <("$python" -VV) "$root/$2" | sha256sum | cut -c-12)
  exclusively "$1" make_venv "$python" "$venv" "${@:2}" || die "could not install $2"
  echo "$venv"
}

# Puts pytest, ruff, mypy and their Python first on PATH.
use_python_tools() {
  local venv
  venv=$(cached_venv venv hack/requirements.txt) || exit
  PATH=$venv/bin:$PATH
}
