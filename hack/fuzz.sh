#!/usr/bin/env bash
# Usage: hack/fuzz.sh [RUNS]
#
# Runs libFuzzer, with ASan and UBSan, on each parser in tests/fuzz/parsers.cpp: RUNS inputs each,
# from a fixed seed. An input that fails is saved in build/fuzz/. To run it again:
#
#   FUZZ_TARGET=hostlist build/fuzz/tests/fuzz_parsers build/fuzz/hostlist-crash-...
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/cmake.sh"
source "$root/hack/lib/python.sh"
runs=${1:-10000}
[[ $# -le 1 && $runs =~ ^[0-9]+$ ]] || { usage >&2 && exit 2; }
cd "$root"

need_test_tools
need_fuzzer
configure build/fuzz -DBUILD_TESTING=ON -DCMAKE_CXX_COMPILER=clang++ \
  -DTASKWORKER_SANITIZE=fuzzer-no-link,address,undefined \
  -DCMAKE_BUILD_TYPE=Debug '-DCMAKE_CXX_FLAGS_DEBUG=-O0 -D_GLIBCXX_ASSERTIONS'
cmake --build build/fuzz --target fuzz_parsers -- --quiet

rm -rf build/fuzz/corpus
"$(find_python)" tests/fuzz/seeds.py build/fuzz/corpus
for corpus in build/fuzz/corpus/*; do
  export FUZZ_TARGET=${corpus##*/}
  quietly without_address_randomisation build/fuzz/tests/fuzz_parsers "$corpus" -seed=1 \
    "-runs=$runs" -max_len=1024 -malloc_limit_mb=128 "-artifact_prefix=build/fuzz/$FUZZ_TARGET-"
  echo "$FUZZ_TARGET: $runs inputs, no findings"
done
