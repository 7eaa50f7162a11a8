# shellcheck shell=bash
# shellcheck disable=SC2154 # common.sh sets $root
# Configures, builds and runs the C++ trees under build/.

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# With relative paths, one clone's cached objects serve another.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

# Newer distributions have dropped cpprestsdk, and libcurl then serves alone. A fresh machine has no
# package lists to tell from.
cpprest_is_packaged() {
  have apt-cache || return 1
  [[ -n $(apt-cache madison libssl-dev) ]] || exclusively apt apt_update
  [[ -n $(apt-cache madison libcpprest-dev) ]]
}

need_build_tools() {
  local transports=(libcurl4-openssl-dev)
  if [[ ! -d /usr/include/cpprest ]] && cpprest_is_packaged; then transports+=(libcpprest-dev); fi
  need_programs c++:g++ cmake ninja:ninja-build ccache pkg-config \
    protoc:protobuf-compiler grpc_cpp_plugin:protobuf-compiler-grpc
  need_packages "${transports[@]}" nlohmann-json3-dev libyaml-cpp-dev libssl-dev libspdlog-dev \
    libfmt-dev libcli11-dev prometheus-cpp-dev libcivetweb-dev libasio-dev liburiparser-dev \
    libutfcpp-dev libgrpc++-dev libprotobuf-dev "$@"
}

need_test_tools() {
  need_build_tools libgtest-dev libgmock-dev librapidcheck-dev libnghttp2-dev libbenchmark-dev
}

# Some distributions package clang's runtime libraries apart from it.
need_fuzzer() {
  need_programs clang++:clang
  clang++ -fsanitize=fuzzer,address -x c++ -o /dev/null - 2>/dev/null \
    <<<'extern "C" int LLVMFuzzerTestOneInput() { return 0; }' || need_packages libclang-rt-dev
}

# configure FOLDER OPTION...: options that are not named keep their last value.
configure() {
  # Plain `cmake -B build` picks Make, and CMake cannot switch generators in place.
  [[ -e $1/build.ninja ]] || rm -rf "$1/CMakeCache.txt" "$1/CMakeFiles"
  quietly cmake -S "$root" -B "$1" -G Ninja \
    "-DCMAKE_CXX_FLAGS=${CXXFLAGS:-} -fmacro-prefix-map=$root/=" "${@:2}"
}

# Older sanitizer runtimes crash under the wider address randomisation of newer kernels.
without_address_randomisation() {
  local launcher=(setarch --addr-no-randomize)
  "${launcher[@]}" true 2>/dev/null || launcher=()
  "${launcher[@]}" "$@"
}

# shellcheck disable=SC2034 # for the scripts that source this one
readonly optimised=(-DCMAKE_BUILD_TYPE=Release -DTASKWORKER_SANITIZE=)
