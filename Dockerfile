# The controller, the agent, the kubectl plugin and the runner, with their libraries and no shell.
#
#   docker build --tag registry.example.org/taskworker:0.1.0 .

# Debian 12, or a mirror of it. It gives the compiler and those libraries.
ARG BASE=docker.io/library/debian:bookworm-slim
# With "prebuilt", the build context is a folder that hack/image/assemble.sh has filled.
# Older versions of buildah (1.28) miss this default, and need --build-arg PROGRAMS=compiled.
ARG PROGRAMS=compiled

FROM ${BASE} AS compiled
# The HTTP library: cpprest or curl.
ARG TRANSPORT=cpprest
RUN case "$TRANSPORT" in \
      cpprest) http=libcpprest-dev ;; \
      curl) http=libcurl4-openssl-dev ;; \
      *) echo "TRANSPORT is cpprest or curl, not '$TRANSPORT'" >&2 && exit 1 ;; \
    esac && \
    apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      g++ cmake ninja-build ccache "$http" libasio-dev libcivetweb-dev libcli11-dev libfmt-dev \
      libspdlog-dev libssl-dev liburiparser-dev libutfcpp-dev libyaml-cpp-dev \
      nlohmann-json3-dev prometheus-cpp-dev zlib1g-dev \
      libgrpc++-dev libprotobuf-dev pkg-config protobuf-compiler protobuf-compiler-grpc
WORKDIR /source
COPY . .
ARG JOBS=
RUN --mount=type=cache,target=/ccache \
    export CCACHE_DIR=/ccache && \
    cmake -B build -G Ninja "-DTASKWORKER_TRANSPORT=$TRANSPORT" && \
    cmake --build build --parallel "${JOBS:-$(nproc)}" && \
    hack/image/assemble.sh build/bin /image

FROM scratch AS prebuilt
COPY . /image

FROM ${PROGRAMS} AS programs

FROM scratch
LABEL org.opencontainers.image.title="TaskWorker operator" \
      org.opencontainers.image.description="One disposable GPU worker per task, released only on proof"
COPY --from=programs /image /
ENV PATH=/usr/bin
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
ENTRYPOINT ["/usr/bin/taskworker-controller"]
