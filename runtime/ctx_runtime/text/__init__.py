"""Pure functions of text: decoding, measuring, cutting, tokenising, and taking secrets out."""
