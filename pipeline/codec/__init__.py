"""Compressed video: decoding it, and keeping the packets that each picture came from."""
