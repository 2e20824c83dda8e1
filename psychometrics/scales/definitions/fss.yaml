# Fear Survey Schedule III
name: FSS
emotion: Fear
low: 1
high: 5
n_items: 52
subscales:
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
    36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51,
    52]
  social_fears_soc: [5, 8, 9, 10, 15, 20, 27, 33, 41, 44, 47, 51, 52]
  agoraphobia_fears_ago: [2, 3, 6, 7, 11, 17, 18, 19, 23, 24, 35, 40, 42]
  injury_fears_inj: [1, 4, 12, 14, 22, 32, 36, 38, 39, 43, 46, 50]
  sex_aggression_fears_sex: [25, 26, 28, 30, 31, 34, 48, 49]
  fear_of_harmless_animals_ani: [13, 16, 21, 29, 37, 45]
citation: >-
  Arrindell, W. A., Emmelkamp, P. M. G., & van der Ende, J. (1984). Phobic dimensions: I.
  Reliability and generalizability across samples, gender and nations. Advances in Behaviour
  Research and Therapy, 6(4), 207-253.
terms: >-
  Sold by its publisher. The wording is read from the EmotionBench release.
