# shellcheck shell=bash
# What the tests of the snapml program share. They are given its path, and work in a new folder.
set -euo pipefail

snapml=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed at line $LINENO of $0" >&2; cat errors >&2' ERR
cd "$work"

awk 'BEGIN {
  print "a,b,colour,y"
  for (i = 0; i < 3000; ++i)
    print sin(i) "," cos(3 * i) ",c" int(i / 700) "," (sin(i) + sin(7 * i * i) > 0.3 ? "yes" : "no")
}' >rows.csv

on_ranks() { mpirun -n "$1" "$snapml" "${@:2}" 2>errors </dev/null; }

# The number that a JSON report gives for a name.
reported() { sed -n "s/^ *\"$1\": \([0-9.e+-]*\),\?$/\1/p" report | head -n 1; }

# Runs a command that must fail and say why, once.
refuses() {
  local status=0
  "${@:2}" >report 2>errors || status=$?
  ((status == 1)) && [[ $(grep -c -- "$1" errors) == 1 && ! -s report ]]
}
