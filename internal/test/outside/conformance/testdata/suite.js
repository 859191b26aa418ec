// Runs the server scenarios of one protocol version, and prints as one JSON object which
// of them it requires, and the checks of each. Arguments: the URL, the version, an empty folder.
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

const [url, version, folder] = process.argv.slice(2);
const suite = "../node_modules/@modelcontextprotocol/conformance";

function run(name, ...choice) {
  const results = join(folder, name);
  const ran = spawnSync(
    process.execPath,
    [`${suite}/dist/index.js`, "server", "--url", url, "--spec-version", version, "--output-dir", results, ...choice],
    { encoding: "utf8" },
  );
  // The status is 1 for any failed check, so only a missing summary shows a run that broke off.
  if (!/^(Total|Passed): /m.test(ran.stdout)) {
    throw new Error(`the suite did not finish: ${ran.error ?? ""}\n${ran.stdout}\n${ran.stderr}`);
  }
  const scenarios = {};
  for (const result of readdirSync(results)) {
    const [, name] = result.match(/^server-(.+)-\d{4}-\d\d-\d\dT/);
    scenarios[name] = JSON.parse(readFileSync(join(results, result, "checks.json"), "utf8"));
  }
  return scenarios;
}

const scenarios = run("all", "--suite", "all");

// This scenario gives some answers half a second, which a busy machine can miss.
const hurried = "server-stateless";
const missed = (check) => /failed to (open|receive|return|yield).* frame/i.test(check.errorMessage ?? "");
for (let repeat = 0; repeat < 4 && scenarios[hurried]?.some(missed); repeat++) {
  Object.assign(scenarios, run(`repeat${repeat}`, "--scenario", hurried));
}

const [, list] = readFileSync(`${suite}/requirements/${version}.yaml`, "utf8").match(/^server:\n((?: +[-#].*\n)+)/m);
const required = [...list.matchAll(/^ +- (\S+)/gm)].map(([, name]) => name);
console.log(JSON.stringify({ required, scenarios }));
