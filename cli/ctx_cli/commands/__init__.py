"""One module for each top-level command, which declares its flags and help as `command`.

The folder's listing is the list of commands, except for names that begin with an underscore. `ctx --help`
imports all of them, so any handler longer than a few lines lives in its feature's package.
"""
