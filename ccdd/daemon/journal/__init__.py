"""The daemon's durable memory: one SQLite file in the state folder."""
