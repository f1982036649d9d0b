"""Hermes Agent, which is reached through a Python plugin that acts as its memory provider."""
