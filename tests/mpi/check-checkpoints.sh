#!/usr/bin/env bash
# The snapml program is stopped and killed, and still ends with the model of an unbroken run.
# shellcheck source=tests/mpi/support.sh
source "$(dirname "$0")/support.sh"

RANDOM=1
saving=(--checkpoint work --checkpoint-every 0 -o broken.model)

# Waits until a process has saved more than was there when it began.
await_progress() {
  local size
  for _ in {1..3000}; do
    size=$(stat -c %s work 2>/dev/null || echo 0)
    ((size <= $1 + 2000)) || return 0
    sleep 0.005
  done
  return 1
}

# Takes a signal and a command, and leaves the exit status in $status.
interrupt() {
  local size
  size=$(stat -c %s work 2>/dev/null || echo 0)
  "${@:2}" >report 2>errors </dev/null &
  await_progress "$size"
  sleep "0.0$((RANDOM % 3))$((RANDOM % 10))"
  kill "-$1" $!
  status=0
  wait $! 2>/dev/null || status=$?
  [[ ! -e broken.model ]]
}

check_resumes() {
  local train=(train "$@" rows.csv --target y --threads 1 --json)
  "$snapml" "${train[@]}" -o unbroken.model >report
  for signal in KILL TERM KILL INT KILL USR1 KILL; do
    interrupt $signal "$snapml" "${train[@]}" "${saving[@]}"
    ((status == 128 + $(kill -l $signal)))
    [[ $signal == KILL ]] || grep -q "stopped by SIG$signal" errors
  done
  interrupt USR1 mpirun -n 2 "$snapml" "${train[@]}" "${saving[@]}"
  ((status == 128 + $(kill -l USR1)))
  refuses "that had 'random_state 0'" "$snapml" "${train[@]}" "${saving[@]}" --random-state 1
  on_ranks 2 "${train[@]}" --checkpoint work -o broken.model >report
  (($(reported resumed_rounds) > 7))
  cmp unbroken.model broken.model
  [[ ! -e work && -z $(find . -name '*.tmp') ]]
  rm broken.model
}

check_resumes snapboost-classifier --num-round 1500 --max-depth 3
check_resumes random-forest-classifier --n-estimators 1000 --max-depth 4
refuses 'must be different files' "$snapml" train svm rows.csv --checkpoint same -o ./same
refuses 'would replace the input' "$snapml" train svm rows.csv --checkpoint rows.csv -o model
