"""What travels: the messages' schema, their topics and bytes, and the packet."""
