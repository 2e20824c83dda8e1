# The embedded model: no key and no server. Its answers are seeded draws from its probabilities.
provider: flan
name: google/flan-t5-base
format: probabilities
compute_type: int8
concurrency: 1
