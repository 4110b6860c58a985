"""The Coherent Phrase Model of Hu et al. (2009): regions match only if several words of each do."""
