#!/usr/bin/env bash
# Compiles a word language model, a lexicon and a model's states into a graph.
#   make_graph.sh [--lm ARPA] [--lexicon FILE] MODEL GRAPH
# --help lists the options, and asrdnn/steps/make_graph.py does the work.
# shellcheck source=steps/launch.sh
. "$(dirname -- "$0")/launch.sh"
run_step "$train_cmd" make-graph "$@"
