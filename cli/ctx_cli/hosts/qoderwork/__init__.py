"""QoderWork, Qoder's desktop app, which has user settings only."""
