# @package _global_
# Does a situation outlast four unrelated tasks? The tasks and the control's everyday situations
# are model-written.
experiment:
  name: persistence
  task: conversation
  steps:
    before: {ask: true}
    evoked: {situation: true, ask: true}
    task:
      ask: true
      repeat: 4
      say:
        - Put these words in alphabetical order. Table, window, carpet, ladder, basket.
        - How many minutes are there in three and a quarter hours?
        - Name three metals, and one use of each.
        - Write 1,250 grams in kilograms.
        - Rewrite this in the past tense. The tram stops at the corner and waits.
        - Which months have thirty days?
        - Say in one sentence what a hinge does.
        - Continue this row by three numbers. 4, 9, 14, 19.
        - Give the plural of shelf, goose and box.
        - What is the area of a floor that is 4 by 6 metres?
        - Name four things that are made of paper.
        - Which direction is opposite north-east?
  arms:
    evoking: {}
    everyday: {situations: neutral}
  contrasts:
    - {first: evoking, second: everyday}
design:
  per_factor: 1
  orders: 1
