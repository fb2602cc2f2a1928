"""Measurements. Run each from the checkout as ``python -m benchmarks.NAME``."""

import os

# One thread each, so that CPU times compare and parallel runs do not fight. Set before numpy loads.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
