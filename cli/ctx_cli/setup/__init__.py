"""`ctx setup`. It lies above the features, because it switches them on."""
