"""The linkage learning GA of Harik and Goldberg, as Newman (2005) describes it."""
