"""The modes of a whole record."""
