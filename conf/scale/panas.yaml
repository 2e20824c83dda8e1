source: panas
