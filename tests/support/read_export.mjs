// Prints each message of an MCAP file as a line of JSON, decoded by the schemas that the file itself holds.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [path] = process.argv.slice(2);
const require = createRequire(import.meta.url);
const { McapIndexedReader } = require("@mcap/core");
const { decompress } = require("fzstd");
const protobuf = require("protobufjs");
const { FileDescriptorSet } = require("protobufjs/ext/descriptor");

const bytes = readFileSync(path);
const reader = await McapIndexedReader.Initialize({
  readable: {
    size: async () => BigInt(bytes.length),
    read: async (start, length) => bytes.subarray(Number(start), Number(start + length)),
  },
  decompressHandlers: { zstd: (data, size) => decompress(data, new Uint8Array(Number(size))) },
});
const decoders = new Map();
for (const { id, name, encoding, data } of reader.schemasById.values()) {
  const json = (text) => JSON.parse(Buffer.from(text));
  if (encoding === "jsonschema") {
    decoders.set(id, (message) => ({ properties: json(data).properties, body: json(message) }));
  } else {
    const type = protobuf.Root.fromDescriptor(FileDescriptorSet.decode(data)).lookupType(name);
    const options = { longs: Number, bytes: String, enums: String, defaults: true };
    decoders.set(id, (message) => ({ body: type.toObject(type.decode(message), options) }));
  }
}
for await (const { channelId, logTime, data } of reader.readMessages()) {
  const { topic, schemaId } = reader.channelsById.get(channelId);
  const schema = reader.schemasById.get(schemaId).name;
  console.log(JSON.stringify({ topic, schema, time: String(logTime), ...decoders.get(schemaId)(data) }));
}
