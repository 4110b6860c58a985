"""Videos into an index, on a pool of workers."""
