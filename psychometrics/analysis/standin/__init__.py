"""Whether a model can stand in for people: predictions, their worth, and whom to recruit."""
