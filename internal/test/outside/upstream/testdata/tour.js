// Takes the TypeScript SDK's client through all that server-everything offers, and writes
// what it got at each step. Each line of input is one tour: {urls, token, names, capabilities}.
// Requests go to the URLs in turn, and names has what a tool or prompt is called there.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const answers = {
  "sampling/createMessage": { model: "test", role: "assistant", content: { type: "text", text: "Fine." } },
  "elicitation/create": { action: "accept", content: { name: "Ann", integer: 7 } },
};

const calls = {
  echo: { message: "<é>" },
  "get-sum": { a: 2, b: 3 },
  "get-tiny-image": {},
  "get-annotated-message": { messageType: "error", includeImage: true },
  "get-resource-reference": {},
  "get-structured-content": { location: "Chicago" },
  "get-resource-links": { count: 2 },
  "gzip-file-as-resource": { name: "a.gz", data: "data:text/plain,hello", outputType: "resourceLink" },
  "get-roots-list": {},
  "trigger-sampling-request": { prompt: "How are you?" },
  "trigger-elicitation-request": {},
  "trigger-url-elicitation": { url: "https://sign-in.example/", elicitationId: "e" },
};

const prompts = {
  "simple-prompt": {},
  "args-prompt": { city: "Oslo" },
  "completable-prompt": { department: "Sales", name: "Eve" },
  "resource-prompt": { resourceType: "Text", resourceId: "3" },
};

async function tour({ urls, token, names, capabilities }) {
  const got = {};
  const step = async (name, run) => (got[name] = await run().catch(({ code, message, data }) => ({ failed: { code, message, data } })));
  const named = (name) => names?.[name] ?? name;

  const client = new Client({ name: "tour", version: "1" }, { capabilities });
  const asked = {};
  const roots = [{ uri: "file:///work", name: "Work" }];
  client.fallbackRequestHandler = async ({ method, params: { _meta, ...params } = {} }) => {
    asked[`${method} ${params.mode ?? ""}`] = params;
    return params.mode === "url" ? { action: "accept" } : (answers[method] ?? { roots });
  };
  const listeners = new Set();
  client.fallbackNotificationHandler = async (notification) => listeners.forEach((hear) => hear(notification));
  // hearing runs cause, and returns the params of the first notification that matches from then on.
  const hearing = async (matches, cause) => {
    const heard = new Promise((resolve, reject) => {
      listeners.add((notification) => matches(notification) && resolve(notification.params));
      setTimeout(() => reject(new Error("nothing was heard")), 30_000).unref();
    });
    return (await Promise.all([heard, cause()]))[0];
  };
  const call = (name, args = {}, options = undefined) => client.callTool({ name: named(name), arguments: args }, undefined, options);

  let turn = 0;
  const transport = new StreamableHTTPClientTransport(new URL(urls[0]), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
    fetch: (_, init) => fetch(urls[turn++ % urls.length], init),
  });
  await client.connect(transport);

  got.instructions = client.getInstructions();
  got.capabilities = client.getServerCapabilities();
  const { tools } = await step("tools", () => client.listTools());
  await step("prompts", () => client.listPrompts());
  const { resources } = await step("resources", () => client.listResources());
  await step("templates", () => client.listResourceTemplates());

  for (const [name, args] of Object.entries(prompts)) {
    await step(`get ${name}`, () => client.getPrompt({ name: named(name), arguments: args }));
  }
  for (const uri of [...resources.map((r) => r.uri), "demo://resource/dynamic/text/7", "demo://resource/dynamic/blob/8"]) {
    await step(`read ${uri}`, () => client.readResource({ uri }));
  }
  await step("complete an argument", () =>
    client.complete({
      ref: { type: "ref/prompt", name: named("completable-prompt") },
      argument: { name: "name", value: "E" },
      context: { arguments: { department: "Sales" } },
    }),
  );
  await step("complete a variable", () =>
    client.complete({ ref: { type: "ref/resource", uri: "demo://resource/dynamic/text/{resourceId}" }, argument: { name: "resourceId", value: "4" } }),
  );

  for (const [name, args] of Object.entries(calls).filter(([name]) => tools.some((tool) => tool.name === named(name)))) {
    const { content = [] } = await step(`call ${name}`, () => call(name, args));
    for (const { uri } of content.filter((block) => block.type === "resource_link")) {
      await step(`follow ${uri}`, () => client.readResource({ uri }));
    }
  }
  got.asked = asked;

  // The client drops progress that it reads together with the result, so this takes it from the transport.
  const progress = [];
  const { onmessage } = transport;
  transport.onmessage = (message, extra) => {
    if (message.method === "notifications/progress") {
      progress.push(`${message.params.progress} of ${message.params.total}`);
    }
    onmessage(message, extra);
  };
  await step("call trigger-long-running-operation", () =>
    call("trigger-long-running-operation", { duration: 0.2, steps: 4 }, { onprogress: () => {} }),
  );
  got.progress = progress;

  const { uri } = resources[0];
  await step("subscribe", () => client.subscribeResource({ uri }));
  await step("update", () => hearing(({ method }) => method === "notifications/resources/updated", () => call("toggle-subscriber-updates")));
  if (capabilities.roots) {
    roots.push({ uri: "file:///home" });
    await step("change the roots", () => hearing(({ params }) => /2 root/.test(params?.data), () => client.sendRootsListChanged()));
    await step("call get-roots-list again", () => call("get-roots-list"));
  }
  await step("unsubscribe", () => client.unsubscribeResource({ uri }));

  // The server picks a level at random, and names it in the line.
  await step("set the log level", () => client.setLoggingLevel("debug"));
  await step("log", async () => {
    const { level, data } = await hearing(({ params }) => /level.message/.test(params?.data), () => call("toggle-simulated-logging"));
    return { namesItsLevel: data.toLowerCase().startsWith(level) };
  });

  await transport.terminateSession();
  await client.close();
  return got;
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await tour(JSON.parse(line))));
}
