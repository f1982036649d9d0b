"""Knowledge bases, managed Skills and instruction files.

The files that a user names are read and written here, in the user's own process, and the service is sent only
their content.
"""
