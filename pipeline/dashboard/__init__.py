"""The web page, and the process that serves it."""
