source: gasp
