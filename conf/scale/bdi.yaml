source: bdi
