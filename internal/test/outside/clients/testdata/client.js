// Drives the TypeScript SDK's client. Each line of input is {method, params}, and is
// answered by a line with its result or error. Notifications are lines too.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const write = (message) => console.log(JSON.stringify(message));

const client = new Client({ name: "typescript-sdk", version: "1" });
client.fallbackNotificationHandler = async ({ method }) => write({ notification: method });

async function connect({ url, token, version }) {
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  });
  // The SDK always asks for its newest version, and then speaks the one that it is given.
  const send = transport.send.bind(transport);
  transport.send = (message, options) => {
    if (message.method === "initialize") {
      message.params.protocolVersion = version;
    }
    return send(message, options);
  };
  await client.connect(transport);
  return { protocolVersion: transport.protocolVersion, instructions: client.getInstructions() };
}

const methods = {
  connect,
  listTools: () => client.listTools(),
  callTool: (params) => client.callTool(params),
  listPrompts: () => client.listPrompts(),
  getPrompt: (params) => client.getPrompt(params),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { method, params } = JSON.parse(line);
  try {
    write({ result: await methods[method](params) });
  } catch (error) {
    write({ error: { code: error.code, message: error.message } });
  }
}
await client.close();
