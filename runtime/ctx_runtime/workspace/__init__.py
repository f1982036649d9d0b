"""What is read from the user's project: where its store is, Git's state, path rules and cited files.

Nothing here changes the project or knows the store's contents.
"""
