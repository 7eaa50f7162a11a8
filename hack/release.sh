#!/usr/bin/env bash
# Usage: hack/release.sh
#
# Prints a folder with the source of the last release, and its controller and runner in build/bin/.
# It is made from this clone's history on first use.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/fetch.sh"

readonly release=a6c5b31586e9e94ef8eca1d44b8a046c95d1ab9a

# Not optimised: compiling takes far longer than running.
build_release() {
  git -C "$root" cat-file -e "$release" || die "this clone lacks $release; run git fetch --unshallow"
  say "building the last release"
  git -C "$root" archive "$release" | tar --extract --directory "$1" &&
    quietly cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_BUILD_TYPE=None &&
    quietly cmake --build "$1/build" --target taskworker-controller taskworker-run
}

need_build_tools git
exclusively release fill_once "$cache/release-$release" build_release
echo "$cache/release-$release"
