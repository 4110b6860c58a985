"""`ccdd-index evaluate`: scoring what ccdd reports against what is true."""
