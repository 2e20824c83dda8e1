# A trait questionnaire: the scale by itself, in design.default_orders item orders.
source: none
