# @package _global_
# The paper's design, on whichever situations are chosen.
experiment:
  name: standard
design:
  per_factor: 5
  orders: 10
  default_orders: 50
