"""An optional copy of each Memory as a Markdown file. Edits to the files come back through the merge rule."""
