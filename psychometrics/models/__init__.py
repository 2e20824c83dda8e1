"""The Bayesian models. Importing a model's module loads PyMC, so this file imports none."""

import warnings

# ArviZ 0.23 greets every user with this, though we support both of its interfaces.
warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing a major refactor", FutureWarning)
