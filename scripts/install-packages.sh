#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing: those that the snapml program needs, and
# any more that are named. The compiler and CMake are not among them, for theirs may be too old.
set -euo pipefail

wanted=(make libcli11-dev nlohmann-json3-dev libarchive-dev zlib1g-dev libopenmpi-dev openmpi-bin
  "$@")
if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. If the build fails, install the like of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
((EUID == 0)) || as_root=(sudo)
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
