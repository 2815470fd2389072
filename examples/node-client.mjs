// A client made from the protos alone: node examples/node-client.mjs
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const includeDirs = [`${import.meta.dirname}/../protos`];
const contract = loadSync("taskcell/v1/broker.proto", { includeDirs, enums: String });
const { BrokerService } = grpc.loadPackageDefinition(contract).taskcell.v1;

const broker = new BrokerService(process.env.TASKCELL_BROKER, grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.TASKCELL_TOKEN}`);

const json = (value) => Buffer.from(JSON.stringify(value));
const prices = { tea: 3 };
const task = {
  language: "LANGUAGE_PYTHON",
  mode: "MODE_EACH_ITEM",
  code: "print('pricing'); return {'price': host.price(_json['product'])}",
  items: json([{ json: { product: "tea" } }]),
};

const session = broker.session(metadata);
session.write({ events: [{ submit: { taskId: 1, task, liveLogs: true } }] });
for await (const { events } of session) {
  for (const { logs, hostCall, finished, refused } of events) {
    if (logs) console.error(logs.lines.join("\n"));
    if (hostCall) {
      const { taskId, callId } = hostCall;
      const [product] = JSON.parse(hostCall.arguments);
      session.write({ events: [{ hostReply: { taskId, callId, value: json(prices[product]) } }] });
    }
    if (finished) console.log(finished.result.error?.message ?? String(finished.result.output));
    if (refused) console.error(refused.message);
    if (finished || refused) session.end();
  }
}
broker.close();
