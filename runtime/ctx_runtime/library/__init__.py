"""Imported reference material: documents, cut into passages and grouped in sources, and Skills."""
