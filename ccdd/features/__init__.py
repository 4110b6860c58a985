"""Picture to signature: detector, F-SIFT, vocabulary, Hamming codes, phrases."""
