# @package _global_
defaults:
  - override /data: file
  - override /roles: fixed
data: {path: ratings.jsonl}
judge: {scale: 1-5}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      judge.depth: 1,2
