"""What is done to a packet, one file for each step."""
