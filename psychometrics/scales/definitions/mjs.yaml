# Multidimensional Jealousy Scale
name: MJS
emotion: Jealousy
low: 1
high: 7
n_items: 24
subscales:
  cognitive_jealousy: [1, 2, 3, 4, 5, 6, 7, 8]
  emotional_jealousy: [9, 10, 11, 12, 13, 14, 15, 16]
  behavioral_jealousy: [17, 18, 19, 20, 21, 22, 23, 24]
citation: >-
  Pfeiffer, S. M., & Wong, P. T. P. (1989). Multidimensional jealousy. Journal of Social and
  Personal Relationships, 6(2), 181-196.
terms: >-
  The wording belongs to its authors or publisher, and is read from the EmotionBench release.
