# Beck Depression Inventory
name: BDI
emotion: Depression
low: 0
high: 3
n_items: 21
sensitive: true
subscales:
  overall: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
    20, 21]
citation: >-
  Beck, A. T., Steer, R. A., & Brown, G. K. (1996). Manual for the Beck Depression Inventory-II.
  Psychological Corporation.
terms: >-
  Sold by its publisher. The release's wording looks like the first edition's, and item 9 asks
  about suicide.
