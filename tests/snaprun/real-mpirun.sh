#!/usr/bin/env bash
# The given snaprun with this machine's mpirun: binding, arguments, exit status and signals.
# shellcheck disable=SC2016
set -euo pipefail
command -v mpirun >/dev/null || exit 77
# shellcheck source=tests/snaprun/support.sh
source "$(dirname "$0")/support.sh"
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

run 7 -q sh -c 'echo "cpus=$(nproc)."; printf "<%s>" "$@"; exit 7' sh a : '' '$b c' --tune d
prints "cpus=$(nproc)." '<a><:><><$b c><--tune><d>'

# Starts the given shell text in a process group, as a terminal does, and waits until it is ready.
start() {
  rm -f ready
  : >out
  setsid "$snaprun" -q "${@:2}" sh -c "$1; echo \$\$ >ready; while :; do sleep 0.1; done" &>>out &
  job=$!
  until [[ -s ready ]]; do
    kill -0 $job || fail "it did not start"
    sleep 0.05
  done
}

# Open MPI alone would have killed it by then.
start 'trap "sleep 2.5; touch saved; exit 138" USR1'
kill -INT -- -$job
sleep 0.05
kill -INT $job
ends_with 130 wait $job
[[ -e saved ]] || fail "the rank had no time to save"

start 'trap "" USR1' --grace 1
kill -TERM $job
ends_with 143 wait $job
prints "ending the ranks"
! grep -qs '^State:.[RS]' "/proc/$(<ready)/status" || fail "the rank is still there"
left_nothing
