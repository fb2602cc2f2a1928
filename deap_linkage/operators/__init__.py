"""Operators for DEAP's own loops."""
