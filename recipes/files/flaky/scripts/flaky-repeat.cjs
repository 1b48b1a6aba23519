// Usage: node flaky-repeat.cjs ROUNDS COMMAND
// Prints the end of each round that fails, and nothing if all pass.
const { spawnSync } = require("node:child_process");

const [rounds, command] = [Number(process.argv[2]), process.argv[3]];
if (!Number.isInteger(rounds) || rounds < 1 || !command) {
  console.error("usage: node flaky-repeat.cjs ROUNDS COMMAND");
  process.exit(2);
}

let failures = 0;
for (let round = 1; round <= rounds; round++) {
  const result = spawnSync(command, { shell: true, encoding: "utf8", maxBuffer: 256 << 20, stdio: ["ignore", "pipe", "pipe"] });
  if (result.error) throw result.error;
  console.error(`Round ${round} of ${rounds} ${result.status === 0 ? "passed" : "failed"}.`);
  if (result.status !== 0) {
    failures++;
    console.log(`Round ${round} failed:\n${result.stdout.slice(-6000)}\n${result.stderr.slice(-2000)}`);
  }
}
if (failures > 0) console.log(`${failures} of ${rounds} rounds failed.`);
