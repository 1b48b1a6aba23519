package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// mcpTraps finds entries that the CLI would pass over while the run goes on
// without their tools.
func mcpTraps(path string) []string {
	source, err := readNamed(path)
	if err != nil {
		return []string{path + ": " + err.Error()}
	}
	var file struct {
		Servers map[string]json.RawMessage `json:"mcpServers"`
	}
	if json.Unmarshal([]byte(source), &file) != nil || len(file.Servers) == 0 {
		return []string{path + ` names no servers; write { "mcpServers": { "NAME": { "command": "…" } } }`}
	}
	var traps []string
	for _, name := range slices.Sorted(maps.Keys(file.Servers)) {
		if trap := serverTrap(file.Servers[name]); trap != "" {
			traps = append(traps, fmt.Sprintf("the server %q in %s is invalid: %s", name, path, trap))
		}
	}
	return traps
}

func serverTrap(entry json.RawMessage) string {
	var server struct {
		Type    string            `json:"type"`
		Command string            `json:"command"`
		URL     string            `json:"url"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
		Headers map[string]string `json:"headers"`
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(entry, &server)); ok {
		return fmt.Sprintf("%q cannot hold this %s; write command and url as text, args as a list of text, and env and headers as objects of text", wrong.Field, wrong.Value)
	}
	types := []string{"stdio", "http", "sse", "ws", "streamable-http"}
	switch local := server.Type == "" || server.Type == "stdio"; {
	case local && server.Command == "" && server.URL != "":
		return `a server with a url needs its type; add "type": "http"`
	case local && server.Command == "":
		return `add the "command" that starts it`
	case !local && !slices.Contains(types, server.Type):
		return fmt.Sprintf("there is no type %q%s", server.Type, hint(server.Type, types))
	case !local && server.URL == "":
		return `add its "url"`
	}
	return ""
}

// schemaTraps finds what would fail every run, after it was paid for.
func schemaTraps(source json.RawMessage) []string {
	var schema jsonschema.Schema
	err := json.Unmarshal(source, &schema)
	if err == nil {
		_, err = schema.Resolve(nil)
	}
	if err != nil {
		return []string{"this is not a valid JSON Schema; correct it: " + err.Error()}
	}
	if schema.Type != "" && schema.Type != "object" {
		return []string{fmt.Sprintf(`the answer must be an object, not of type %q; write "type": "object" and make this one of its properties`, schema.Type)}
	}
	return typeTraps(&schema)
}

// typeTraps finds the names of types that Resolve lets pass.
func typeTraps(s *jsonschema.Schema) (traps []string) {
	if s == nil {
		return nil
	}
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, name := range append([]string{s.Type}, s.Types...) {
		if name != "" && !slices.Contains(types, name) {
			traps = append(traps, fmt.Sprintf("JSON Schema has no type %q%s", name, hint(name, types)))
		}
	}
	inner := slices.Concat([]*jsonschema.Schema{s.Items, s.AdditionalProperties, s.Not, s.If, s.Then, s.Else}, s.AnyOf, s.OneOf, s.AllOf, s.PrefixItems)
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.Defs, s.Definitions} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			inner = append(inner, named[name])
		}
	}
	for _, each := range inner {
		traps = append(traps, typeTraps(each)...)
	}
	return traps
}
