"""Keep the Documents that are derived from the repository current."""
