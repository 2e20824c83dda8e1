# Frustration Discomfort Scale
name: FDS
emotion: Frustration
low: 1
high: 5
n_items: 28
subscales:
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21, 22, 23, 24, 25, 26, 27, 28]
  discomfort_intolerance: [1, 5, 9, 13, 17, 21, 25]
  entitlement: [2, 6, 10, 14, 18, 22, 26]
  emotional_intolerance: [3, 7, 11, 15, 19, 23, 27]
  achievement: [4, 8, 12, 16, 20, 24, 28]
citation: >-
  Harrington, N. (2005). The Frustration Discomfort Scale: Development and psychometric
  properties. Clinical Psychology & Psychotherapy, 12(5), 374-387.
terms: >-
  The wording belongs to its authors or publisher, and is read from the EmotionBench release.
