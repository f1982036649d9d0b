"""Export, import, restore and migrate a store."""
