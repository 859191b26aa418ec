// An OAuth provider that rotates refresh tokens, and revokes the whole grant if one is
// used twice. Its argument is the client's redirect URI, and its first line is its URL.
// Then it answers each command with its counts of refreshes.
import { once } from "node:events";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

console.info = console.warn = () => {}; // It warns of its keys and storage, which are for tests.

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const provider = new Provider(url, {
  clients: [{
    client_id: "gateway", client_secret: "the-secret-of-the-gateway", redirect_uris: [process.argv[2]],
    grant_types: ["authorization_code", "refresh_token"],
  }],
  pkce: { required: () => true },
  issueRefreshToken: () => true,
  rotateRefreshToken: true,
  expiresWithSession: () => false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
});

const counts = { refreshed: 0, refused: 0 };
const isRefresh = (ctx) => ctx.oidc.params?.grant_type === "refresh_token";
provider.on("grant.success", (ctx) => { if (isRefresh(ctx)) counts.refreshed++; });
provider.on("grant.error", (ctx) => { if (isRefresh(ctx)) counts.refused++; });
const accessTokens = [], grants = [];
provider.on("access_token.saved", (token) => accessTokens.push(token));

// Whoever comes to sign in is the user in their cookie "user", and consents.
async function signIn(req, res) {
  const { params } = await provider.interactionDetails(req, res);
  const [, accountId] = req.headers.cookie.match(/\buser=(\w+)/);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grants.push(grant);
  await provider.interactionFinished(req, res, { login: { accountId }, consent: { grantId: await grant.save() } });
}
const serve = provider.callback();
server.on("request", (req, res) => (req.url.startsWith("/interaction/") ? signIn : serve)(req, res));

console.log(JSON.stringify(url));
for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  if (command.endAccessTokens) await Promise.all(accessTokens.splice(0).map((token) => token.destroy()));
  if (command.revokeGrants) await Promise.all(grants.splice(0).map((grant) => grant.destroy()));
  console.log(JSON.stringify(counts));
}
server.close();
server.closeAllConnections();
