# @package _global_
defaults:
  - override /data: file
  - override /roles: fixed
data: {path: pairs.csv}
judge: {scale: 1-10}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      judge.depth: 1,2
