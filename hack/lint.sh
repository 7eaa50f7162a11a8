#!/usr/bin/env bash
# Usage: ./dev lint [LINTER...]
#
# Runs clang-format, layers, ruff, mypy, shellcheck and clang-tidy, or those named. It changes no
# source; `./dev format` does.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/python.sh"
source "$root/hack/lib/linters.sh"
source "$root/hack/lib/timing.sh"
trap 'rm -f "$timings"' EXIT
cd "$root"

lint_clang-format() { on_sources '*.cpp' '*.hpp' -- "$clang_format" --dry-run --Werror; }
lint_layers() { on_sources '*.cpp' '*.hpp' -- python hack/layers.py; }
lint_ruff() { ruff check --quiet && ruff format --quiet --diff; }
lint_mypy() { on_sources '*.py' ':!*test_*.py' ':!*conftest.py' ':!*/tests/*' -- mypy; }
lint_shellcheck() { on_sources dev .ci/run '*.sh' -- shellcheck; }

lint_clang-tidy() {
  need_test_tools
  # A tree of its own, never built, so that linting does not disturb a build in progress.
  configure build/lint -DBUILD_TESTING=ON
  on_sources '*.cpp' -- python hack/tidy.py --tool "$clang_tidy" --build build/lint \
    --cache "$cache/clang-tidy" --jobs "$CMAKE_BUILD_PARALLEL_LEVEL"
}

(($# > 0)) || set -- clang-format layers ruff mypy shellcheck clang-tidy
for linter; do declare -F "lint_$linter" >/dev/null || { usage >&2 && exit 2; }; done
need_linters
for linter; do timed "$linter" "lint_$linter"; done
report_timings
