# The 175 situations that the paper tested on models and people.
source: emotionbench
