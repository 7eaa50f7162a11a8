# shellcheck shell=bash
# Runs stages, goes on after one fails, and reports how long each took.

timings=$(mktemp)

# timed NAME COMMAND...
timed() {
  local started=$SECONDS status verdict=ok
  echo "== $1"
  # Under `if` or `||`, bash would ignore failures in the middle of the command.
  set +e
  (set -e && "${@:2}")
  status=$?
  set -e
  ((status == 0)) || verdict=FAILED
  printf '%-18s %-7s %4d s\n' "$1" "$verdict" $((SECONDS - started)) >>"$timings"
}

# Fails if any stage did.
report_timings() {
  echo
  cat "$timings"
  printf '%-26s %4d s\n' "in all" "$SECONDS"
  ! grep -q FAILED "$timings"
}
