package rehearse_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

func TestCheckWarnsOfTheMCPEntriesThatTheCLISkips(t *testing.T) {
	c := newCLI(t)
	servers := strings.ReplaceAll(`{"mcpServers": {
		"plain": {"command": "true"}, "a b": {"type": "stdio", "command": "true", "args": ["x"], "env": {"A": "1"}, "timeout": 5000},
		"unknown-keys": {"command": "true", "disabled": true, "headers": 1}, "http": {"type": "http", "url": "URL", "args": "x"},
		"streamable": {"type": "streamable-http", "url": "URL"}, "untyped": {"url": "URL"}, "upper": {"type": "HTTP", "url": "URL"},
		"no-url": {"type": "http"}, "header": {"type": "http", "url": "URL", "headers": {"A": 1}}, "capital": {"Command": "true"},
		"number": {"command": "true", "env": {"A": 1}}, "null-args": {"command": "true", "args": null}, "null-item": {"command": "true", "args": [null]},
		"empty": {"command": ""}, "empty-type": {"type": "", "command": "true"}, "workspace": {"command": "true"},
		"timeout": {"command": "true", "timeout": "5"}, "null": null, "text": "x"}}`, "URL", claudetest.API(t).URL)
	c.run(flags("--mcp-config=" + c.write("mcp.json", servers)))
	var started struct {
		Loaded  []struct{ Name string } `json:"mcp_servers"`
		Skipped []struct{ Name string } `json:"mcp_server_errors"`
	}
	for line := range strings.Lines(c.output) {
		if strings.Contains(line, `"subtype":"init"`) {
			_ = json.Unmarshal([]byte(line), &started) // The counts below show a failure.
		}
	}
	rig.Equal(t, "loaded and skipped", [2]int{len(started.Loaded), len(started.Skipped)}, [2]int{5, 14})

	r := rig.New(t, "[jobs.a]\ndir = '.'\nprompt = 'Go.'\nmcp_config = 'mcp.json'")
	r.Write("mcp.json", servers)
	warnings := r.Do("check").Stderr
	for skipped, list := range map[bool][]struct{ Name string }{false: started.Loaded, true: started.Skipped} {
		for _, server := range list {
			rig.Equal(t, "a warning of "+server.Name, strings.Contains(warnings, fmt.Sprintf("the server %q", server.Name)), skipped)
		}
	}
}

func TestCheckWarnsOfTheSchemasThatCannotRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keywords string
		runs     bool
	}{
		"draft 2020": {`"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": {"a": {"type": "string", "format": "any"}}, "$comment": "",
			"properties": {"requird": {"$ref": "#/$defs/a"}, "b": {"type": ["integer", "null"], "default": {"x": 1}, "examples": [1], "deprecated": true},
			"c": {"type": "string", "nullable": true, "readOnly": true, "contentMediaType": "text/plain"}}`, true},
		"draft 4":     {`"$schema": "http://json-schema.org/draft-04/schema#"`, true},
		"slip":        {`"requird": ["a"]`, false},
		"extension":   {`"properties": {"a": {"x-note": 1}}`, false},
		"prefixItems": {`"properties": {"a": {"type": "array", "prefixItems": [{}]}}`, false},
		"type":        {`"properties": {"a": {"type": "strng"}}`, false},
		"enum":        {`"properties": {"a": {"enum": []}}`, false},
		"lookahead":   {`"properties": {"a": {"pattern": "^(?!x)"}}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, "[jobs.a]\ndir = '.'\nprompt = 'Go.'\nschema = 'schema.json'")
			r.Write("schema.json", `{"type": "object", `+c.keywords+`}`)
			r.Real(scripted.Call("StructuredOutput", "{}"))
			run, _ := rig.JSON[*job.Run](r, "run", "a")
			rig.Equal(t, "the run succeeded: "+run.Message, run.OK(), c.runs)
			checked := r.Do("check", "--strict")
			rig.Equal(t, "check passed: "+checked.Stderr, checked.Code == 0, c.runs)
		})
	}
}
