# shellcheck shell=bash
# Puts a test in a folder of its own, with ways to run the given snaprun and check what it prints.

snaprun=$(realpath "$1")
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
mkdir tmp
export TMPDIR=$work/tmp
unset "${!SLURM@}" "${!OMP_@}" CUDA_VISIBLE_DEVICES

fail() {
  echo "FAILED at line ${BASH_LINENO[-2]}: $*" >&2
  printf '%s\n' "$(<out)" >&2
  exit 1
}

# ends_with STATUS COMMAND...
ends_with() {
  local status=0
  "${@:2}" &>>out || status=$?
  ((status == $1)) || fail "the status is $status, not $1"
}

# run STATUS ARGUMENT...
run() {
  : >out
  ends_with "$1" "$snaprun" "${@:2}"
}

prints() { for text; do grep -qF -- "$text" out || fail "it did not print: $text"; done; }
omits() { for text; do ! grep -qF -- "$text" out || fail "it printed: $text"; done; }
left_nothing() { [[ -z $(ls -A tmp) ]] || fail "it left $(ls -A tmp)"; }
