// Applies the labels that the triage job chose. The run's JSON is on stdin.
const { execFileSync } = require("node:child_process");
const { readFileSync } = require("node:fs");

const gh = (...args) => execFileSync("gh", args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });

// The schema bounds the label. This bounds the issue: one that is open and still has none.
const waiting = new Set(JSON.parse(gh("issue", "list", "--search", "no:label", "--limit", "100", "--json", "number")).map((issue) => issue.number));

for (const { number, label } of JSON.parse(readFileSync(0, "utf8")).output.issues) {
  if (waiting.delete(number)) {
    gh("issue", "edit", String(number), "--add-label", label);
    console.log(`#${number}: ${label}`);
  } else {
    console.log(`#${number}: left alone, as it is not waiting for a label`);
  }
}
