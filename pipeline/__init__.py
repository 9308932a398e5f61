"""Everything that moves data: sources, stages, sockets, files and the command line."""
