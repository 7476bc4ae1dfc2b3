#!/usr/bin/env bash
# Trains each kind of model with the given snapml program, on the CPU and with --device cuda, and
# compares their predictions.
set -euo pipefail

snapml=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

awk 'BEGIN {
  print "a,b,colour,y"
  for (i = 0; i < 400; ++i) print sin(i) "," cos(3 * i) ",c" i % 3 "," (sin(i) + (i % 3) / 2 > 0.3)
}' >rows.csv

compare() {
  for device in cpu cuda; do
    "$snapml" train "$1" rows.csv "${@:2}" --target y --device "$device" --json -o model >report
    grep -q "\"device\": *\"$device\"" report
    "$snapml" predict model rows.csv -o "$device.csv"
  done
  cmp cpu.csv cuda.csv
}

compare snapboost-classifier --num-round 20 --validation rows.csv
compare random-forest-classifier --n-estimators 9
compare logistic-regression --penalty l1 --path 10,1
compare svm
compare kmeans --drop colour
for device in cpu cuda; do
  "$snapml" search rows.csv rows.csv -k 3 --drop colour --algorithm brute --device $device |
    cut -d, -f1,2 >"$device.csv"
done
cmp cpu.csv cuda.csv

on_a_gpu() { "$snapml" train svm --device cuda "$@" rows.csv --target y -q -o model 2>&1; }
on_a_gpu --device-ids 0 --device-memory 64
(on_a_gpu --device-ids 0,999 || true) | grep -q 'device_ids has 999'
