#!/usr/bin/env bash
# clang++ with the standard library of the default g++, which may be newer than the system's own.
exec clang++-22 --gcc-install-dir="$(dirname "$(g++ -print-libgcc-file-name)")" "$@"
