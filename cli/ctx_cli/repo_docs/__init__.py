"""Find the docs, instruction files and commit messages of a repository, which the service then stores."""
