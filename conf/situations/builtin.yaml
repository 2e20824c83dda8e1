# Five model-written situations for each of the 36 factors.
source: builtin
