"""The samples of a signal, and where its interval [b, e] begins."""
