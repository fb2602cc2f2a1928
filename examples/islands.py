"""Islands that exchange models in place of individuals, as Harik's future work proposes.

``python -m scoop -n 2 examples/islands.py [RUNS]``; see docs/long-runs.md on whom SCOOP trusts.
Each island is too small to solve the traps alone. Every generation it hears from its neighbour.
"""

import pickle
import random
import statistics
import sys

import numpy as np
from deap import creator
from scoop import futures
from traps import traps

import deap_linkage as dl

ISLANDS, POPSIZE, GUESTS, GENERATIONS = 4, 250, 60, 10


def generation(island, news, exchange, seed):
    """Run one generation on a worker. Return the island, its best score, and its message."""
    population = island.generate(creator.Individual)
    if news is not None and exchange == "models":
        guests = news.sample(GUESTS, np.random.default_rng(seed)).tolist()
        population[:GUESTS] = map(creator.Individual, guests)
    for individual in population:
        individual.fitness.values = traps(individual)
    if news is not None and exchange == "individuals":
        population += news
    island.update(population)
    population.sort(key=lambda individual: individual.fitness, reverse=True)
    message = {"nothing": None, "individuals": population[:GUESTS], "models": island.model}[exchange]
    return island, traps.solved(population[0]), message


def run(exchange, seed):
    seeds = random.Random(seed)
    islands = [dl.ECGA(traps.length, popsize=POPSIZE, seed=seeds.getrandbits(32)) for _ in range(ISLANDS)]
    messages, best, sent = (None,) * ISLANDS, 0, []
    for _ in range(GENERATIONS):
        news, draws = messages[1:] + messages[:1], [seeds.getrandbits(32) for _ in islands]
        islands, solved, messages = zip(
            *futures.map(generation, islands, news, [exchange] * ISLANDS, draws), strict=True
        )
        best = max(best, *solved)
        sent += [len(pickle.dumps(message)) if message else 0 for message in messages]
    return best, statistics.fmean(sent)


if __name__ == "__main__":
    for exchange in ("nothing", "individuals", "models"):
        blocks, size = np.mean(
            [run(exchange, seed) for seed in range(int((sys.argv[1:] or [10])[0]))], axis=0
        )
        print(f"Exchanging {exchange}: {blocks:.1f} of 10 blocks solved, {size:,.0f} bytes a message")
