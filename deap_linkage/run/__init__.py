"""What a run needs: the loop, its cache and checkpoint, and the parallel map."""
