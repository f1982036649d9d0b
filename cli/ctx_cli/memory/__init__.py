"""The text output for Memory and pins, the user's profile, and editing a Memory in an editor."""
