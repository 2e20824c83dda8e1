# @package _global_
# The paper's design on the paper's situations.
defaults:
  - standard
  - override /situations: emotionbench
  - _self_

experiment:
  name: paper
