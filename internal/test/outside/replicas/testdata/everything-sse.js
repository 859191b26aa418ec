// Runs the reference server over HTTP+SSE on a free loopback port, writes its URL,
// and exits when its input closes.
import { Server } from "node:net";

// By itself it listens on every interface.
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => {
    process.stdout.write(JSON.stringify(`http://127.0.0.1:${this.address().port}/sse`) + "\n");
  });
};

await import("@modelcontextprotocol/server-everything/dist/transports/sse.js");
process.stdin.on("end", () => process.exit(0)).resume();
