source: bfne
