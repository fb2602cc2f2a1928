"""Probability models of a population: numpy matrices in and out, and no DEAP."""
