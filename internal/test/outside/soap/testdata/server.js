// Serves the orders WSDL with npm's soap, on loopback, until standard input closes.
//
// It reads {wsdl, version, username, password} and answers {url}. Then, for each call
// that reaches the handler, it writes what soap parsed.
import http from "node:http";
import readline from "node:readline";
import soap from "soap";

const report = (value) => console.log(JSON.stringify(value));

function shortage(version) {
  const reason = "Only 2 <left> & no more";
  const detail = { Shortage: { sku: "007", count: 2 } };
  return version === "1.2"
    ? { Code: { Value: "soap:Sender", Subcode: { Value: "OutOfStock" } }, Reason: { Text: reason }, Detail: detail, statusCode: 400 }
    : { faultcode: "soap:Client.OutOfStock", faultstring: reason, detail, statusCode: 500 };
}

function serve(server, { wsdl, version, username, password }) {
  let passwordType;
  const Place = (body, _callback, header) => {
    if (body.customer === "greedy") {
      throw { Fault: shortage(version) };
    }
    report({ body, session: header?.Session, passwordType });
    return {
      id: 42,
      order: {
        line: [{ attributes: { unit: 'a "box"' }, sku: "007", count: 3 }],
        note: "<b>Tom & Jörg</b> ]]>",
        coupon: null,
        urgent: false,
        total: 19.5,
      },
    };
  };
  const authenticate = (security) => {
    const token = security?.UsernameToken;
    passwordType = token?.Password.attributes.Type.split("#")[1];
    const expected = passwordType === "PasswordDigest" ? soap.passwordDigest(token.Nonce.$value, token.Created, password) : password;
    return token?.Username === username && token.Password.$value === expected;
  };
  const service = soap.listen(server, {
    path: "/orders",
    xml: wsdl,
    services: { Shop: { Orders: { Place } } },
    forceSoap12Headers: version === "1.2",
    handleNilAsNull: true,
    callback(err) {
      if (err) {
        throw err;
      }
      if (username) {
        service.authenticate = authenticate;
      }
      report({ url: `http://127.0.0.1:${server.address().port}/orders` });
    },
  });
}

const input = readline.createInterface({ input: process.stdin });
input.once("line", (line) => {
  const server = http.createServer((_request, response) => response.writeHead(404).end());
  server.listen(0, "127.0.0.1", () => serve(server, JSON.parse(line)));
});
input.once("close", () => process.exit());
