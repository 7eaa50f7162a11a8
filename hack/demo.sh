#!/usr/bin/env bash
# Usage: ./dev demo [fence]
#
# Builds the controller and runs more tasks than there are GPUs on a throw-away cluster, which it
# removes again, also after Ctrl-C. The cluster asks for root.
#
#   fence   silence a node instead, and show a Job running twice beside a TaskWorker that does not
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
[[ $# == 0 || $* == fence ]] || { usage >&2 && exit 2; }

"$root/hack/build.sh" >&2
python=$(find_python)
PYTHONPATH=$root/hack exec "$python" -u -m demo.main "$@"
