"""Copies to airings: one record for each time that a reference was on air."""
