"""Switch capture on and off, import transcripts, and show stored conversations."""
