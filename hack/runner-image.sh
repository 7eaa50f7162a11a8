#!/usr/bin/env bash
# Usage: ./dev runner-image [--program FILE] [ARCHIVE]
#
# Writes the image localhost/taskworker-run:dev, for the controller's --runner-image, to ARCHIVE
# (build/taskworker-run.tar by default). It compiles taskworker-run unless --program names it.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/image.sh"

program=
if [[ ${1:-} == --program && -n ${2:-} ]]; then program=$2 && shift 2; fi
[[ $# -le 1 && ${1:-} != -* ]] || { usage >&2 && exit 2; }
archive=${1:-$root/build/taskworker-run.tar}

need_programs jq
if [[ -z $program ]]; then
  need_build_tools
  configure "$root/build" "${optimised[@]}"
  cmake --build "$root/build" --target taskworker-run >&2
  program=$root/build/bin/taskworker-run
fi

contents=$(mktemp -d)
trap 'rm -r "$contents"' EXIT
install -D "$program" "$contents/usr/bin/taskworker-run"
chmod -R u=rwx,go=rx "$contents"
mkdir -p "$(dirname "$archive")"
pack_image "$contents" localhost/taskworker-run:dev \
  '{"User": "65532", "Entrypoint": ["/usr/bin/taskworker-run"]}' >"$archive"
say "wrote localhost/taskworker-run:dev to $archive"
