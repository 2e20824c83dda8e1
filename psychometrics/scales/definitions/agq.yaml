# Aggression Questionnaire
name: AGQ
emotion: Anger
low: 1
high: 7
n_items: 29
reverse: [7, 18]
subscales:
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
  physical_aggression_scale: [1, 2, 3, 4, 5, 6, 7, 8, 9]
  verbal_aggression_scale: [10, 11, 12, 13, 14]
  anger_scale: [15, 16, 17, 18, 19, 20, 21]
  hostility_scale: [22, 23, 24, 25, 26, 27, 28, 29]
citation: >-
  Buss, A. H., & Perry, M. (1992). The Aggression Questionnaire. Journal of Personality and
  Social Psychology, 63(3), 452-459.
terms: >-
  The wording belongs to its authors or publisher, and is read from the EmotionBench release.
