#!/usr/bin/env bash
# Usage: ./dev format [PATH...]
#
# Rewrites the C++ and Python sources, or those under the PATHs, in the project's style.
# With no PATH, it also writes docs/api.md from the CRDs.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
source "$root/hack/lib/linters.sh"
[[ ${1:-} != -* ]] || { usage >&2 && exit 2; }

need_formatters
mapfile -t paths < <(realpath --canonicalize-existing "${@:-$root}")
((${#paths[@]} > 0)) || exit 1
cd "$root"
mapfile -t cpp < <(sources "${paths[@]}" | grep '\.[ch]pp$')
mapfile -t python < <(sources "${paths[@]}" | grep '\.py$')
((${#cpp[@]} == 0)) || "$clang_format" -i "${cpp[@]}"
if ((${#python[@]} > 0)); then
  ruff check --quiet --select I --fix "${python[@]}"
  ruff format --quiet "${python[@]}"
fi
if (($# == 0)); then
  reference=$(python hack/api_reference.py) # first, so that a failure leaves the page as it was
  printf '%s\n' "$reference" >docs/api.md
fi
