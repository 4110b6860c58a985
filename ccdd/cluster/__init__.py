"""Indexes that outgrow one machine. Only the use of one imports Ray."""
