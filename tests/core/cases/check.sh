#!/usr/bin/env bash
# check.sh HEDDLE_CASES KIND FILE: every program in FILE gives the result beside it.
set -euo pipefail
test -s "$3"
cut -f1 "$3" | "$1" "$2" | diff <(cut -f2 "$3") -
