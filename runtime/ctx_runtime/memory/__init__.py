"""Lasting claims: saving, judging and recalling Knowledge and Deadends.

Every read goes through `access.Memories`, and every new claim through `save`.
"""
