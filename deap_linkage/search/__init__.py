"""The parts of LinkageSearch, one in each module. docs/linkage-search.md describes them in the same order."""
