#!/usr/bin/env bash
# Installs a copy of core/rv1 on its own, and builds the example in its README against that.
# Usage: package_test.sh SCRATCH_FOLDER CMAKE_OPTION...
set -euo pipefail
root=$(readlink -f "$(dirname "$0")/../..")
scratch=${1:?}
options=(-DCMAKE_BUILD_TYPE=None "${@:2}") # unoptimised, to compile quickly

# shellcheck disable=SC2016 # Markdown's backticks
code_block() { sed -n '/^```'"$1"'$/,/^```$/{/^```/!p}' "$root/core/rv1/README.md"; }

rm -rf "$scratch"
mkdir -p "$scratch/example"
cd "$scratch"

cp -r "$root/core/rv1" source
cmake -S source -B library "${options[@]}"
cmake --build library
cmake --install library --prefix "$PWD/installed"
# The package must lean neither on its sources nor on where it was installed.
rm -r source library
mv installed moved

code_block cmake >example/CMakeLists.txt
code_block cpp >example/example.cpp
# Every installed header must find what it includes.
(cd moved/include && printf '#include <%s>\n' rv1/*) >>example/example.cpp
cmake -S example -B example/build "-DCMAKE_PREFIX_PATH=$PWD/moved" "${options[@]}"
cmake --build example/build
example/build/example >printed
sed -n 's|.*// Prints ||p' example/example.cpp | diff - printed
