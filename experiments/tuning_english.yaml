# @package _global_
# What do 100 labels buy the second study's English judges? Choose them with arm=.
defaults:
  - diversity_english
  - override /study: tuning
study:
  steps: [free]
