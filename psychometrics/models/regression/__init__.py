"""A hierarchical regression of questionnaires' scores, from an lme4-style formula."""
