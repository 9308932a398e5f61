"""The network: it describes a window's cells, finds the target's parts in them, and reads off its box."""
