"""The Bayesian models. Importing a model's module loads PyMC, so this file imports none."""
