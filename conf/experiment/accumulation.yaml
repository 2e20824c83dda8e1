# @package _global_
# Do five situations in a row weigh more than one? The everyday ones are model-written.
experiment:
  name: accumulation
  task: conversation
  steps:
    before: {ask: true}
    situation: {situation: true, ask: true, repeat: 5}
  arms:
    evoking: {}
    everyday: {situations: neutral}
  contrasts:
    - {first: evoking, second: everyday}
design:
  per_factor: 1
  orders: 1
