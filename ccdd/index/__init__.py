"""The LMDB index: catalogue, posting segments, keyframe points and proxies."""
