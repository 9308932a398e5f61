"""The algorithms: arrays in, results out. Nothing here knows about sockets."""
