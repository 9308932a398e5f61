"""Sockets: keys, the publisher and its clients, and reply servers."""
