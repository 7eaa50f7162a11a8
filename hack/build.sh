#!/usr/bin/env bash
# Usage: ./dev build
#
# Compiles the programs, optimised, into build/bin/. Installs missing libraries first.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
(($# == 0)) || { usage >&2 && exit 2; }

need_build_tools
configure "$root/build" "${optimised[@]}"
# `./dev test` adds the unit tests to the same tree, and they are not wanted here. Nor is the
# controller with the other transport.
mapfile -t programs < <(ninja -C "$root/build" -t targets all | grep -o '^bin/[^:]*' |
  grep -v '^bin/taskworker-controller-')
cmake --build "$root/build" -- "${programs[@]}"
