package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/text"
)

// mcpTraps finds entries that the CLI would not load. The file is read without
// structs, since the CLI minds the letter case of keys and takes no null.
func mcpTraps(path string) []string {
	source, err := readNamed(path)
	if err != nil {
		return []string{path + ": " + err.Error()}
	}
	var file object
	_ = json.Unmarshal([]byte(source), &file) // What is no object names no servers.
	servers, _ := file["mcpServers"].(object)
	if len(servers) == 0 {
		return []string{path + ` names no servers; write { "mcpServers": { "NAME": { "command": "…" } } }`}
	}
	var traps []string
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server, _ := servers[name].(object)
		trap := serverTrap(server)
		if name == "workspace" {
			trap = "Claude Code keeps that name for itself; rename it"
		}
		if trap != "" {
			traps = append(traps, fmt.Sprintf("the server %q in %s is invalid: %s", name, path, trap))
		}
	}
	return traps
}

func serverTrap(server object) string {
	written, typed := server["type"]
	kind, _ := written.(string)
	command, _ := server["command"].(string)
	address, _ := server["url"].(string)
	local, types := !typed || kind == "stdio", []string{"stdio", "http", "sse", "ws", "streamable-http"}

	keys := []string{"url", "headers", "timeout"}
	if local {
		keys = []string{"command", "args", "env", "timeout"}
	}
	for _, key := range keys {
		if value, given := server[key]; given && !fits(key, value) {
			return fmt.Sprintf("%q cannot hold this value; write command and url as text, args as a list of text, env and headers as objects of text, and timeout as a number", key)
		}
	}
	switch u, err := url.Parse(address); {
	case !local && !slices.Contains(types, kind):
		return fmt.Sprintf("there is no type %q%s", kind, hint(kind, types))
	case local && command == "" && address != "":
		return `a server with a url needs its type; add "type": "http"`
	case local && command == "":
		return `add the "command" that starts it`
	case !local && !strings.Contains(address, "${") && (err != nil || u.Host == ""):
		return `add its "url" in full, as in "https://example.com/mcp"`
	}
	return ""
}

// fits reports whether a key of a server's entry can have the value.
func fits(key string, value any) bool {
	items := []any{value}
	switch list, isList := value.([]any); key {
	case "timeout":
		_, isNumber := value.(float64)
		return isNumber
	case "args":
		if items = list; !isList {
			return false
		}
	case "env", "headers":
		table, isTable := value.(object)
		if items = slices.Collect(maps.Values(table)); !isTable {
			return false
		}
	}
	return !slices.ContainsFunc(items, func(item any) bool { _, isText := item.(string); return !isText })
}

// schemaTraps finds what would fail every run.
func schemaTraps(source json.RawMessage) []string {
	var schema object
	if json.Unmarshal(source, &schema) != nil || schema == nil {
		return []string{`a schema is a JSON object; begin it with { "type": "object"`}
	}
	if err := claude.CheckSchema(source); err != nil {
		return []string{"this is not a valid JSON Schema, or has a pattern that Go's regexp does not take; correct it: " + err.Error()}
	}
	if kind, _ := schema["type"].(string); kind != "" && kind != "object" {
		return []string{fmt.Sprintf(`the answer must be an object, not of type %q; write "type": "object" and make this one of its properties`, kind)}
	}
	return keywordTraps(schema)
}

// The keywords that the CLI takes, which are draft 7's and a few more, by what they hold.
const (
	holdSchemas = "additionalItems additionalProperties allOf anyOf contains else if items not oneOf propertyNames then"
	holdNamed   = "$defs definitions dependencies patternProperties properties"
	holdValues  = "$comment $id $ref $schema $vocabulary const contentEncoding contentMediaType contentSchema default deprecated description enum " +
		"examples exclusiveMaximum exclusiveMinimum format maxItems maxLength maxProperties maximum minItems minLength minProperties minimum " +
		"multipleOf nullable pattern readOnly required title type uniqueItems writeOnly"
)

// keywordTraps finds what the standard lets pass and the CLI refuses, in a schema or a list of them.
func keywordTraps(value any) (traps []string) {
	if list, isList := value.([]any); isList {
		for _, item := range list {
			traps = append(traps, keywordTraps(item)...)
		}
	}
	schema, _ := value.(object)
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		among := func(keywords string) bool { return slices.Contains(strings.Fields(keywords), keyword) }
		list, isList := schema[keyword].([]any)
		switch named, _ := schema[keyword].(object); {
		case among(holdSchemas):
			traps = append(traps, keywordTraps(schema[keyword])...)
		case among(holdNamed):
			for _, name := range slices.Sorted(maps.Keys(named)) {
				traps = append(traps, keywordTraps(named[name])...)
			}
		case !among(holdValues):
			advice := "; remove it, or say it in the words of draft 7"
			if near := text.Suggest(keyword, strings.Fields(holdSchemas+" "+holdNamed+" "+holdValues)); near != "" {
				advice = "; did you mean " + text.TOMLString(near) + "?"
			}
			traps = append(traps, fmt.Sprintf("Claude Code refuses a schema with the keyword %q%s", keyword, advice))
		case keyword == "enum" && len(list) == 0:
			traps = append(traps, "an enum in this schema is empty; list its values")
		case keyword == "type":
			if !isList {
				list = []any{schema[keyword]}
			}
			types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
			for _, item := range list {
				if name, _ := item.(string); !slices.Contains(types, name) {
					traps = append(traps, fmt.Sprintf("JSON Schema has no type %q%s", name, hint(name, types)))
				}
			}
		}
	}
	return traps
}
