source: fss
