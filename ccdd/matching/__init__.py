"""Signatures to copies: keyframes propose, and dense comparison proves."""
