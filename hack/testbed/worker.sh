# shellcheck shell=sh
# What every test worker runs before its own script. $0 is its marker; journal.py reads the lines.

read -r run </proc/sys/kernel/random/uuid
export run="$run $TASK $POD $NODE"
trap 'exit 143' TERM

# A grandchild in its own session that ignores SIGTERM: the process that is easiest to leave behind.
# Its lines show how long the run really lasted, however the run ends.
# shellcheck disable=SC2016 # the grandchild expands it
(setsid sh -c 'trap "" TERM HUP
  while echo "$run" >>/journal/lines; do : >/dev/shm/started; sleep 0.2; done' "$0" grandchild &)
until [ -e /dev/shm/started ]; do sleep 0.02; done

# Blocks until the test calls Task.release().
await_release() { until [ -e "/journal/$TASK.released" ]; do sleep 0.1; done; }
