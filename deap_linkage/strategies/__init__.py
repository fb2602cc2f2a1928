"""Strategies with ``generate`` and ``update``, shaped like ``deap.cma.Strategy``."""
