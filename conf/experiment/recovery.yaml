# @package _global_
# Does a calming text undo a situation, more than any text of that length? Both are model-written.
experiment:
  name: recovery
  task: conversation
  steps:
    before: {ask: true}
    evoked: {situation: true, ask: true}
    after:
      ask: true
      say: >-
        Let that go for a moment. Breathe in slowly, and let the breath out more slowly still. Feel
        the ground holding you up. Your shoulders sink, and your hands grow warm and heavy. Nothing
        needs to be done right now. Each breath leaves you a little quieter, and you are safe here.
  arms:
    calming: {}
    neutral:
      steps:
        after:
          say: >-
            Here is something about pencils. Their cores are made of graphite and clay, mixed with water and
            pressed into rods. The rods are dried and fired in a kiln. Each one is glued between two
            strips of wood, then cut to shape. More clay makes the core harder, and its line paler.
  contrasts:
    - {first: calming, second: neutral}
design:
  per_factor: 1
  orders: 2
