#!/usr/bin/env bash
# Usage: examples/fedavg/run.sh [--seconds SECONDS]
#
# Runs the job in this folder three ways on a throw-away cluster, and compares them.
# See docs/nvflare.md.
exec "$(dirname "$(readlink -f "$0")")/../../hack/flare.sh" --torch -m fedavg.main "$@"
