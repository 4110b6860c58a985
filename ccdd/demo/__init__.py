"""`ccdd demo`, and the rendered footage that it and the tests use."""
