// A plugin that gives a job a memory of its own answers:
//
//   before = [{ use = "journal.recall", file = "review.jsonl" }]
//   after = [{ use = "journal.append", file = "review.jsonl" }]
import fs from "node:fs/promises";
import path from "node:path";
import { serve } from "./serve.js";

const file = { name: "file", type: "string", required: true, doc: "The journal, relative to schedules.toml" };

serve([
  {
    name: "recall",
    phase: "before",
    doc: "Attaches the job's latest answers",
    options: [file, { name: "last", type: "int", default: "5", doc: "How many" }],
    async run(step, { file, last = 5 }) {
      const journal = await fs.readFile(path.resolve(step.configDir, file), "utf8").catch((error) => {
        if (error.code === "ENOENT") return "";
        throw error;
      });
      const all = journal.split("\n").filter(Boolean);
      const latest = all.slice(Math.max(0, all.length - last));
      step.log(`recalling ${latest.length} of ${all.length} answers`);
      return latest.length ? { inputs: [{ label: "earlier answers", text: latest.join("\n") }] } : {};
    },
  },
  {
    name: "append",
    phase: "after",
    doc: "Adds the run's answer to the journal",
    options: [file],
    async run(step, { file }) {
      const entry = JSON.stringify({ slot: step.run.slot, answer: step.run.result });
      await fs.appendFile(path.resolve(step.configDir, file), entry + "\n");
      return { message: `Added the answer to ${file}.` };
    },
  },
]);
