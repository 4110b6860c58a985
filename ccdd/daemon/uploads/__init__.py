"""Screening uploads: jobs, their workers and files, and what follows a claim."""
