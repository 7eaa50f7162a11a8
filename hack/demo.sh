#!/usr/bin/env bash
# Usage: ./dev demo [fence | share [SECONDS]]
#
# Builds the controller and runs more tasks than there are GPUs on a throw-away cluster, which it
# removes again, also after Ctrl-C. The cluster asks for root.
#
#   fence   silence a node instead, and show a Job running twice beside a TaskWorker that does not
#   share   lend the GPUs between rounds of SECONDS (5), and draw what that gains
set -euo pipefail
source "$(dirname "$0")/lib/common.sh"
source "$root/hack/lib/python.sh"
[[ $# == 0 || $* =~ ^(fence|share( [1-9][0-9]?)?)$ ]] || { usage >&2 && exit 2; }

"$root/hack/build.sh" >&2
python=$(find_python)
PYTHONPATH=$root/hack exec "$python" -u -m demo.main "$@"
