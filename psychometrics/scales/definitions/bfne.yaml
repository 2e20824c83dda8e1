# Brief Fear of Negative Evaluation Scale
name: BFNE
emotion: Embarrassment
low: 1
high: 5
n_items: 12
reverse: [2, 4, 7, 10]
subscales:
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
citation: >-
  Leary, M. R. (1983). A brief version of the Fear of Negative Evaluation Scale. Personality and
  Social Psychology Bulletin, 9(3), 371-375.
terms: >-
  The wording belongs to its authors or publisher, and is read from the EmotionBench release.
