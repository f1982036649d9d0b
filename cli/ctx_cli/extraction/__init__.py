"""Choose, inspect and test the language model that extracts Memory. The service makes the calls."""
