#!/usr/bin/env bash
# Builds the snapml program, then trains and evaluates SnapBoost on a generated table or on yours.
set -euo pipefail

usage="usage: $0 [FILE [--regression | --classification] [OPTIONS OF snapml train]]
The target is the last column unless --target says otherwise. The task is classification if the
target is text or has at most 20 values. Every fifth row is kept back to evaluate on."
if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  echo "$usage"
  exit 0
fi

root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build
"$root/scripts/install-packages.sh"
cmake -S "$root" -B "$build" --log-level=WARNING >/dev/null
cmake --build "$build" --parallel "$(nproc)" \
  --target snapml_tool example_generate_table example_split_rows >&2
snapml=$build/snapml
work=$build/demo
mkdir -p "$work"

if (($# == 0)); then
  "$build/examples/example_generate_table" "$work/houses.csv"
  set -- "$work/houses.csv"
fi
file=$1
shift

task=
reading=()
training=()
[[ " $* " == *" --target"* ]] || reading=(--target last)
while (($# > 0)); do
  case ${1%%=*} in
    --regression) task=regressor ;;
    --classification) task=classifier ;;
    --target | --weight | --offset | --drop | --categorical | --format | --header | --delimiter | \
      --decimal | --missing | --index-base)
      reading+=("$1")
      [[ $1 == *=* ]] || { shift && reading+=("${1?$usage}"); }
      ;;
    *) training+=("$1") ;;
  esac
  shift
done

"$snapml" convert "$file" "$work/all.snap" "${reading[@]}"
guess=$("$build/examples/example_split_rows" "$work/all.snap" "$work/train.snap" "$work/test.snap")
echo "== Training on four rows in five"
"$snapml" train "snapboost-${task:-$guess}" "$work/train.snap" -o "$work/demo.model" "${training[@]}"
echo "== On the other rows"
"$snapml" evaluate "$work/demo.model" "$work/test.snap"
