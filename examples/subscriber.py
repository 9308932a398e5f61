import sys

import msgpack
import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.subscribe("state/")
socket.subscribe("status/")
socket.connect(sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:9872")
while not (message := msgpack.unpackb(socket.recv_multipart()[1])).get("ended"):
    if "target" in message:
        print(message["frame"], message["target"]["x"], message["dynamics"]["target"]["flag"])
