"""Having a language model propose Memory from captured turns. It is off until the user chooses a model.

The answer is untrusted: a proposal must quote the turns, and stays a candidate. The calls are made by the
service; this package writes the prompts, checks the answers and counts the quota.
"""
