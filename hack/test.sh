#!/usr/bin/env bash
# Usage: ./dev test [STAGE...] [-- PYTEST_ARGUMENT...]
#
#   unit       every suite, in the optimised build with warnings as errors
#   sanitize   the suites under ASan and UBSan, and the threaded ones under TSan
#   fuzz       a short, seeded run of libFuzzer on each parser
#   lint       the same as ./dev lint
#   e2e        the tests in e2e/, on a real cluster (asks for root)
#   upgrade    from the last release to this checkout, on a real cluster (asks for root)
#   nvidia     with NVIDIA's own programs, on a real cluster (asks for root)
#
# With no STAGE it runs them all.
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/python.sh"
source "$root/hack/lib/linters.sh"
source "$root/hack/lib/fetch.sh"
source "$root/hack/lib/nvidia.sh"
source "$root/hack/lib/timing.sh"
cd "$root"

# The suites that each sanitizer's tree builds and runs, as ctest selects them.
declare -rA selection=([address]='--label-exclude unsanitized' [thread]='--label-regex threaded')
declare -rA sanitizers=([address]='address,undefined' [thread]=thread)

readonly no_tests_selected=5 # pytest's exit status

# These never wait for a clock, so they can run at the lowest priority.
readonly simulations='sim|mutant'

# build_optimised TARGET...
build_optimised() {
  configure build "${optimised[@]}" -DBUILD_TESTING=ON -DTASKWORKER_WERROR=ON
  cmake --build build --target "$@" -- --quiet -k 0
}

build_sanitized() {
  local suites
  # No optimisation and no debug information: compiling takes far longer than running.
  configure "build/$1" -DBUILD_TESTING=ON "-DTASKWORKER_SANITIZE=${sanitizers[$1]}" \
    -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_CXX_FLAGS_DEBUG=-O0 -D_GLIBCXX_ASSERTIONS'
  # shellcheck disable=SC2086 # a selection is an option and its value
  mapfile -t suites < <(ctest --test-dir "build/$1" --show-only ${selection[$1]} |
    sed -n 's/^ *Test *#[0-9]*: //p')
  ((${#suites[@]} > 0)) || die "no suite matches: ctest ${selection[$1]}"
  cmake --build "build/$1" --target "${suites[@]}" -- --quiet
}

# run_suites FOLDER CTEST_OPTION...
run_suites() {
  without_address_randomisation ctest --test-dir "$1" --output-on-failure --no-tests=error \
    --parallel "$CMAKE_BUILD_PARALLEL_LEVEL" "${@:2}"
  # GoogleTest exits with 0 after a skip.
  if [[ -n ${CI:-} ]] && grep -E '\[  SKIPPED \]|DISABLED TEST' "$1/Testing/Temporary/LastTest.log"; then
    die "no test may be skipped in CI"
  fi
}

# shellcheck disable=SC2086 # as above
run_sanitized() { run_suites "build/$1" ${selection[$1]} "${@:2}"; }

run_e2e() {
  # Where cpprestsdk is packaged, a missing second controller is a fault, and the test must say so.
  if ! compgen -G 'build/bin/taskworker-controller-*' >/dev/null && ! cpprest_is_packaged; then
    say "WARNING: e2e/test_transports.py IS NOT RUN: with no cpprestsdk here, only libcurl is tested"
    pytest_arguments+=(--deselect e2e/test_transports.py)
  fi
  # Each process starts a cluster of its own. One that was started by hand cannot be shared.
  local processes=2 marks found=false failed=false
  [[ -z ${TASKWORKER_CLUSTER:-} ]] || processes=0
  as_root true # one password prompt, not one for each process
  # In two runs, so that there are never more than two clusters.
  for marks in 'not own_cluster' own_cluster; do
    pytest --numprocesses "$processes" --dist worksteal --ignore e2e/upgrade \
      --ignore e2e/nvidia -m "$marks" \
      "${pytest_arguments[@]}" && found=true || [[ $? == "$no_tests_selected" ]] || failed=true
  done
  $found && ! $failed
}

wanted() { [[ " ${stages[*]} " == *" $1 "* ]]; }
wants_cluster() { wanted e2e || wanted upgrade || wanted nvidia; }
succeeded() { grep -q "^$1  *ok " "$timings"; }

cpu_bound_stages() {
  if wanted unit; then timed "build unit" build_optimised all; fi
  if succeeded "build unit"; then timed "unit, simulated" run_suites build -R "$simulations"; fi
  if wanted upgrade; then timed "build release" hack/release.sh; fi
  if wanted nvidia; then timed "build nvidia" find_nvidia; fi
  if wanted lint; then timed lint hack/lint.sh; fi
  if wanted fuzz; then timed fuzz hack/fuzz.sh; fi
  if wanted sanitize; then
    for tree in address thread; do timed "build $tree" build_sanitized "$tree"; done
  fi
  if succeeded "build address"; then timed "address, simulated" run_sanitized address -R "$simulations"; fi
}

# The end-to-end tests mostly wait, so the rest takes whatever CPU they leave.
e2e_beside_cpu_bound_stages() {
  build_optimised taskworker-{controller,agent,run} kubectl-taskworker api_live_test other-transports
  set -m # a process group, so that an interrupt can end all of it
  { renice 19 "$BASHPID" >/dev/null && cpu_bound_stages; } &>"$timings.log" </dev/null &
  background=$!
  set +m
  if wanted e2e; then timed e2e run_e2e; fi
  # One cluster each.
  if wanted upgrade; then timed upgrade pytest e2e/upgrade; fi &
  if wanted nvidia; then timed nvidia pytest e2e/nvidia "${pytest_arguments[@]}"; fi
  wait $!
  tail --lines +1 --follow --pid "$background" "$timings.log"
  wait "$background"
  background=
}

clean_up() {
  [[ -z $background ]] || kill -- "-$background" 2>/dev/null || true
  rm -f "$timings" "$timings.log"
}

stages=() background=
trap clean_up EXIT
while (($# > 0)) && [[ $1 != -- ]]; do
  [[ $1 =~ ^(unit|sanitize|fuzz|lint|e2e|upgrade|nvidia)$ ]] || { usage >&2 && exit 2; }
  stages+=("$1") && shift
done
pytest_arguments=("${@:2}")
((${#stages[@]} > 0)) || stages=(unit sanitize fuzz lint e2e upgrade nvidia)

# Up front, since a stage in the background cannot ask for a password.
need_test_tools
if wanted fuzz; then need_fuzzer; fi
if wanted nvidia; then need_go; fi
if wanted lint; then need_linters; elif wants_cluster; then use_python_tools; fi
if wanted e2e; then
  need_programs git openssl strace readelf:binutils buildah dpkg-shlibdeps:dpkg-dev file
  for tool in helm promtool; do hack/tool.sh "$tool" >/dev/null; done
fi

if wants_cluster; then e2e_beside_cpu_bound_stages; else cpu_bound_stages; fi
if succeeded "build unit"; then timed unit run_suites build -E "$simulations"; fi
for tree in address thread; do
  if succeeded "build $tree"; then timed "sanitize $tree" run_sanitized "$tree" -E "$simulations"; fi
done
report_timings
