"""Result tables as text for a terminal of 100 columns. Only these modules round."""
