"""Edit other programs' configuration files, changing no byte but those of the entry concerned."""
