"""Search by a still picture, and the Coherent Phrase Model."""
