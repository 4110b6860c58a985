"""`ccdd-index`: building, maintaining and evaluating indexes."""
