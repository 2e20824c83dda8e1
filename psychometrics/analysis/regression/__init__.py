"""Regression on covariates, and the analyses that are made with it."""
