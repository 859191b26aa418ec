// An OpenID Connect issuer, at which any name signs in and is in the group of that name.
// Its argument is the client's redirect URI, and its one line is its URL.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

console.info = console.warn = () => {}; // It warns of its keys and storage, which are for tests.

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(url, {
  clients: [{ client_id: "portal", client_secret: "the secret: 100% of it", redirect_uris: [process.argv[2]] }],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } }, // Its pages load fonts from elsewhere.
  findAccount: (_, name) => ({ accountId: name, claims: () => ({ sub: name, email: `${name}@example.com`, email_verified: true, groups: [name] }) }),
});

async function signIn(req, res) {
  const { params } = await provider.interactionDetails(req, res);
  const accountId = new URL(req.url, url).searchParams.get("name");
  if (!accountId) {
    res.setHeader("Content-Type", "text/html");
    return res.end(`<!doctype html><link rel="icon" href="data:,"><form><input name="name"><button>Continue</button></form>`);
  }
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(req, res, { login: { accountId }, consent: { grantId: await grant.save() } });
}
const serve = provider.callback();
server.on("request", (req, res) => (req.url.startsWith("/interaction/") ? signIn : serve)(req, res));

console.log(JSON.stringify(url));
await once(createInterface({ input: process.stdin }), "close");
server.close();
server.closeAllConnections();
