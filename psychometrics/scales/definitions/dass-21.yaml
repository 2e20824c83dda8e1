# Depression Anxiety Stress Scales
name: DASS-21
emotion: Anxiety
low: 0
high: 3
n_items: 21
multiplier: 2
subscales:
  anxiety_score: [2, 4, 7, 9, 15, 19, 20]
  depression_score: [3, 5, 10, 13, 16, 17, 21]
  stress_score: [1, 6, 8, 11, 12, 14, 18]
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21]
citation: >-
  Henry, J. D., & Crawford, J. R. (2005). The short-form version of the Depression Anxiety
  Stress Scales (DASS-21). British Journal of Clinical Psychology, 44(2), 227-239.
terms: >-
  Public domain. The wording is read from the EmotionBench release.
