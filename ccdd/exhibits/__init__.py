"""Evidence that a person can judge: a small clip of a copy beside its reference."""
