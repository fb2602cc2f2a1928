"""Linkage-learning optimisers for DEAP. Use as ``import deap_linkage as dl``."""

from . import benchmarks
from .genome.individuals import clone
from .linkage import Linkage
from .models.base import Model
from .models.marginal_product import MarginalProductModel
from .operators.crossover import ModelCrossover, MPMCrossover
from .operators.selection import selBlock, selFractionalTournament, selTournamentWithoutReplacement
