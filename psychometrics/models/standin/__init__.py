"""People's shifts, predicted from a model's."""
