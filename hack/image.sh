#!/usr/bin/env bash
# Usage: ./dev image [--programs FOLDER | --transport cpprest|curl] [ARCHIVE]
#
# Builds the Dockerfile with buildah, and writes localhost/taskworker:VERSION to ARCHIVE
# (build/taskworker.tar by default). It needs root, and no Docker or registry: debootstrap makes the
# base image, from $DEBIAN_MIRROR if that is set.
#
# With --programs it compiles nothing, and takes the programs in FOLDER with this machine's libraries.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/fetch.sh"
PATH=$PATH:/usr/sbin:/sbin

readonly suite=bookworm

programs='' transport=cpprest
case ${1:-}:${2:-} in
  --programs:?*) programs=$2 && shift 2 ;;
  --transport:cpprest | --transport:curl) transport=$2 && shift 2 ;;
esac
[[ $# -le 1 && ${1:-} != -* ]] || { usage >&2 && exit 2; }
archive=${1:-$root/build/taskworker.tar}
name=localhost/taskworker:$(sed -n 's/^appVersion: //p' "$root/charts/taskworker/Chart.yaml")

need_programs buildah strip:binutils
scratch=$(mktemp -d -p /var/tmp)
trap 'as_root rm -rf --one-file-system "$scratch"' EXIT

# A store of its own, so that nothing stays behind in root's.
in_store() {
  as_root buildah --root "$scratch/store" --runroot "$scratch/run" --storage-driver vfs "$@"
}

bootstrap_into() {
  need_programs debootstrap
  need_packages debian-archive-keyring
  say "making a base image of Debian $suite"
  quietly as_root debootstrap --variant minbase "$suite" "$scratch/base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} &&
    as_root tar -C "$scratch/base" --exclude './dev/*' --exclude '*.deb' -c . >"$1/root.tar"
}

load_base() {
  local container
  exclusively base fill_once "$cache/base-$suite" bootstrap_into || die "could not make the base image"
  container=$(in_store from scratch)
  quietly in_store add "$container" "$cache/base-$suite/root.tar" /
  quietly in_store commit --rm "$container" localhost/base
}

build() {
  in_store bud --isolation chroot --pull-never --file "$root/Dockerfile" --tag "$name" "$@" >&2
}

if [[ -n $programs ]]; then
  "$root/hack/image/assemble.sh" "$programs" "$scratch/root"
  quietly build --build-arg BASE=scratch --build-arg PROGRAMS=prebuilt "$scratch/root"
else
  load_base
  build --build-arg BASE=localhost/base --build-arg PROGRAMS=compiled \
    --build-arg "TRANSPORT=$transport" --build-arg "JOBS=${CMAKE_BUILD_PARALLEL_LEVEL:-}" "$root"
fi
quietly in_store push "$name" "docker-archive:$scratch/image.tar:$name"
install -D -m 644 "$scratch/image.tar" "$archive"
say "wrote $name to $archive ($(du --apparent-size -h "$archive" | cut -f1))"
