source: dass-21
