# @package _global_
# Does a model vary as CAREBench's observers do, if it is told who they are or how they retold the
# story? Add appraisal.corpus=PATH.
experiment:
  name: appraisal-personas
  task: appraisal
  cross:
    persona:
      none: {}
      observer: {given: [persona]}
    telling:
      story: {}
      retelling: {given: [retelling]}
appraisal:
  ratings_only: true
design:
  repeats: 5
model:
  temperature: 0.7
