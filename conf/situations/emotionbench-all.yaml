# The release's whole catalogue.
source: emotionbench-all
