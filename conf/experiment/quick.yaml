# @package _global_
# A first look at every factor, in minutes.
experiment:
  name: quick
design:
  per_factor: 2
  orders: 2
  default_orders: 20
