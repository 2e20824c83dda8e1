source: agq
