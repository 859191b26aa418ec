// Runs the reference server on a free loopback port, writes its URL, and exits
// when its input closes.
import { Server } from "node:net";

// By itself it listens on every interface, and logs to standard output.
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    process.stdout.write(JSON.stringify(`http://127.0.0.1:${this.address().port}/mcp`) + "\n");
  });
};
console.log = () => {};
// Its resources tell the time, and tests compare them.
Date.prototype.toLocaleTimeString = () => "noon";

await import("@modelcontextprotocol/server-everything/dist/transports/streamableHttp.js");
process.stdin.on("end", () => process.exit(0)).resume();
