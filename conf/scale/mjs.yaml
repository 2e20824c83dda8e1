source: mjs
