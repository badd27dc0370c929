#!/bin/sh
# Runs one part of a study, a few pairs at a time with all their cells, so that whatever has
# finished is a fair sample. Repeat the command to resume.
#
#     paper/run_study.sh english|chinese|written [KEY=VALUE ...]
#     paper/run_study.sh diversity_english|diversity_chinese [KEY=VALUE ...]
set -eu
part=$1
shift
case $part in
    diversity_english) experiment=$part step=20 pairs=500 ;;
    diversity_chinese) experiment=$part step=10 pairs=200 ;;
    english) experiment=study_$part step=15 pairs=300 ;;  # One pair from each source.
    *) experiment=study_$part step=10 pairs=100 ;;
esac
limits=$(seq -s, "$step" "$step" "$pairs")
widedeep run "experiments=$experiment" "data.limit=$limits" cache_dir=cache tracker=none "$@"
