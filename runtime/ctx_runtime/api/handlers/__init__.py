"""The operations that span several features, or concern the store as a whole."""
