import { decode } from "@msgpack/msgpack";
import { Subscriber } from "zeromq";

const socket = new Subscriber();
socket.subscribe("state/", "status/");
socket.connect(process.argv[2] ?? "tcp://127.0.0.1:9872");
for await (const [, payload] of socket) {
  const message = decode(payload);
  if (message.ended) break;
  if (message.target) console.log(message.frame, message.target.x, message.dynamics.target.flag);
}
socket.close();
