// Runs every server scenario of one protocol version, and prints the checks of
// each as one JSON object. Arguments: the URL, the version, an empty folder.
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

const [url, version, folder] = process.argv.slice(2);
const program = "../node_modules/@modelcontextprotocol/conformance/dist/index.js";
const run = spawnSync(
  process.execPath,
  [program, "server", "--url", url, "--suite", "all", "--spec-version", version, "--output-dir", folder],
  { encoding: "utf8" },
);

// The status is 1 for any failed check, so only a missing summary shows a run that broke off.
if (!/^Total: /m.test(run.stdout)) {
  throw new Error(`the suite did not finish: ${run.error ?? ""}\n${run.stdout}\n${run.stderr}`);
}

const scenarios = {};
for (const result of readdirSync(folder)) {
  const [, name] = result.match(/^server-(.+)-\d{4}-\d\d-\d\dT/);
  scenarios[name] = JSON.parse(readFileSync(join(folder, result, "checks.json"), "utf8"));
}
console.log(JSON.stringify(scenarios));
