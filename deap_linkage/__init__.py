"""Linkage-learning optimisers for DEAP. Use as ``import deap_linkage as dl``."""

from . import benchmarks
from .genome.individuals import clone
from .linkage import Linkage
from .models.base import Model
from .models.marginal_product import MarginalProductModel
from .operators.crossover import ModelCrossover, MPMCrossover
from .operators.selection import selBlock, selFractionalTournament, selTournamentWithoutReplacement
from .models.bayesian_network import BayesianNetwork
from .models.chain import ChainModel
from .run.checkpoint import CheckpointError, readCheckpoint
from .run.loop import eaGenerateUntil
from .run.parallel import ChunkedMap
from .strategies.base import Strategy
from .strategies.compact_ga import CompactGA
from .strategies.ecga import ECGA
from .strategies.hboa import HBOA
from .strategies.mimic import MIMIC
from .strategies.pbil import PBIL
from .strategies.population import ModelStrategy
from .strategies.linkage_search import LinkageSearch
