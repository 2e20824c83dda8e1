# emotionbench if the release is at hand, and otherwise builtin. Never downloads.
source: auto
