"""The genome codec: the only code that knows DEAP's kinds of individual."""
