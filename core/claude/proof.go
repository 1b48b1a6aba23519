package claude

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"example.com/orchestrator/core/job"
)

// clockSlack allows for the kernel stamping files from a clock that lags by a tick.
const clockSlack = 20 * time.Millisecond

type schema = jsonschema.Resolved

// compile gives nil for no schema.
func compile(source json.RawMessage) (*schema, error) {
	if len(source) == 0 {
		return nil, nil
	}
	var s jsonschema.Schema
	if err := json.Unmarshal(source, &s); err != nil {
		return nil, err
	}
	// The validator knows two drafts, each by an exact name. Older ones read as draft 7.
	switch s.Schema {
	case "http://json-schema.org/draft-07/schema", "https://json-schema.org/draft-07/schema", "https://json-schema.org/draft-07/schema#",
		"http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-06/schema#", "http://json-schema.org/draft-04/schema#":
		s.Schema = "http://json-schema.org/draft-07/schema#"
	default:
		s.Schema = ""
	}
	return s.Resolve(nil)
}

// schemaFlag is the schema on one line and without $schema, since the CLI refuses drafts other than its own.
func schemaFlag(source json.RawMessage) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(source, &fields) != nil {
		return string(source)
	}
	delete(fields, "$schema")
	line, _ := json.Marshal(fields)
	return string(line)
}

// checkOutput validates the structured answer for ourselves.
func (a *attempt) checkOutput(output json.RawMessage) *job.Verdict {
	remedy := fmt.Sprintf("Say in the prompt what each field should hold, or loosen the schema of %s.", a.r.table())
	var value any
	if json.Unmarshal(output, &value) != nil || value == nil {
		return new(job.Fail(job.ReasonBadOutput, "The agent gave no answer in the form of the schema.").Fix("%s", remedy))
	}
	if err := a.schema.Validate(value); err != nil {
		return new(job.Fail(job.ReasonBadOutput, "The agent's answer does not match the schema: %s", sentence(err.Error())).Fix("%s", remedy))
	}
	return nil
}

// checkFiles looks for the files that the run must have written.
func (r *Request) checkFiles() *job.Verdict {
	for _, name := range r.ExpectFiles {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.Dir, name)
		}
		info, err := os.Stat(path)
		fault := ""
		switch {
		case err != nil:
			fault = "does not exist"
		case info.IsDir():
			fault = "is a folder"
		case older(info.ModTime(), r.Since):
			fault = "is from before this run"
		default:
			continue
		}
		return new(job.Fail(job.ReasonBadOutput, "The agent was to write %s, which %s.", name, fault).
			Fix(`Name the file in the prompt, and check that %s lets the agent write it, as with access = "edit".`, r.table()))
	}
	return nil
}

func older(modified, since time.Time) bool {
	slack := clockSlack
	if modified.Nanosecond() == 0 {
		slack = 2 * time.Second // Some file systems keep only whole seconds, or even ones.
	}
	return modified.Before(since.Add(-slack))
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
