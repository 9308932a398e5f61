// Prints how many messages of an MCAP file the library's indexed reader and its stream reader each give.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const { McapIndexedReader, McapStreamReader } = require("@mcap/core");
const { decompress } = require("fzstd");

const bytes = readFileSync(process.argv[2]);
const decompressHandlers = { zstd: (data, size) => decompress(data, new Uint8Array(Number(size))) };
const readable = {
  size: async () => BigInt(bytes.length),
  read: async (start, length) => bytes.subarray(Number(start), Number(start + length)),
};
let [indexed, streamed] = [0, 0];
const reader = await McapIndexedReader.Initialize({ readable, decompressHandlers });
for await (const _ of reader.readMessages()) indexed++;
const stream = new McapStreamReader({ decompressHandlers, validateCrcs: true });
stream.append(bytes);
for (let record; (record = stream.nextRecord()); ) streamed += record.type === "Message";
console.log(JSON.stringify([indexed, streamed]));
