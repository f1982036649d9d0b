"""Switch the file observer on and off, and report on it. It runs in the service."""
