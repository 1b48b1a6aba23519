package config

import (
	"encoding/json"
	"strings"

	"github.com/BurntSushi/toml"

	"example.com/orchestrator/core/job"
)

// object is a piece of JSON Schema.
type object = map[string]any

func typed(names ...string) func() object {
	return func() object {
		if len(names) == 1 {
			return object{"type": names[0]}
		}
		return object{"type": names}
	}
}

func ref(name string) func() object {
	return func() object { return object{"$ref": "#/definitions/" + name} }
}

func anyOf(choices ...object) object { return object{"anyOf": choices} }

// schema describes a table of these keys. preset, if given, holds the defaults.
func (ks keys[T]) schema(preset *T, required ...string) object {
	properties := object{}
	for _, k := range ks {
		property := k.schema()
		// Draft 7 ignores whatever stands beside a reference.
		if property["$ref"] != nil {
			property = object{"allOf": []object{property}}
		}
		property["description"] = k.doc
		if preset != nil && k.unset == "" {
			var parsed object
			if _, err := toml.Decode("v = "+k.show(preset), &parsed); err == nil {
				property["default"] = parsed["v"]
			}
		}
		properties[k.name] = property
	}
	table := object{"type": "object", "properties": properties, "additionalProperties": false}
	if len(required) > 0 {
		table["required"] = required
	}
	return table
}

// withOptions lets a table have further keys when it names a plugin.
func withOptions(table object, trigger string) object {
	delete(table, "additionalProperties")
	known := object{}
	for name := range table["properties"].(object) {
		known[name] = true
	}
	table["if"] = object{"required": []string{trigger}}
	table["else"] = object{"properties": known, "additionalProperties": false}
	return table
}

// JSONSchema describes the file for editors, in its usual spelling: the parser
// also takes other letter cases and numbers in quotes.
func JSONSchema() []byte {
	byName := func(table object) object {
		return object{"type": "object", "additionalProperties": table, "propertyNames": object{"pattern": "^[A-Za-z0-9_]([A-Za-z0-9_-]{0,62}[A-Za-z0-9_])?$"}}
	}
	lookup := lookupKeys().schema(nil)
	lookup["minProperties"], lookup["maxProperties"] = 1, 1
	step := withOptions(stepKeys().schema(nil), "use")
	step["oneOf"] = []object{{"required": []string{"command"}}, {"required": []string{"use"}}}

	agent, command := defaultJob(job.KindAgent), defaultJob(job.KindCommand)
	anyJob := allJobKeys().schema(agent)
	for _, k := range jobKeys() {
		if k.show(agent) != k.show(command) {
			delete(anyJob["properties"].(object)[k.name].(object), "default")
		}
	}

	file := defaultFile()
	root := topKeys().schema(file, "jobs")
	root["$schema"], root["title"] = "http://json-schema.org/draft-07/schema#", Name
	root["definitions"] = object{"job": anyJob, "step": step, "value": anyOf(typed("string", "number", "boolean")(), lookup)}
	tables := root["properties"].(object)
	tables["jobs"], tables["defaults"] = byName(ref("job")()), ref("job")()
	tables["budget"] = budgetKeys().schema(&file.Budget)
	tables["notify"] = byName(withOptions(notifierKeys().schema(defaultNotifier()), "plugin"))
	tables["plugins"] = byName(pluginKeys().schema(nil, "command"))
	tables["web"], tables["fleet"] = webKeys().schema(nil), fleetKeys().schema(nil)

	data, _ := json.MarshalIndent(root, "", "  ") // maps, lists and scalars always encode
	return append(data, '\n')
}

// Reference is the tables of keys, in Markdown.
func Reference() string {
	var b strings.Builder
	file, agent, command := defaultFile(), defaultJob(job.KindAgent), defaultJob(job.KindCommand)
	topKeys().reference(&b, "Top level", presetIn(file))
	budgetKeys().reference(&b, "`[budget]`", presetIn(&file.Budget))
	jobKeys().reference(&b, "`[jobs.NAME]`: any job", func(k key[job.Job]) string {
		a, c := presetIn(agent)(k), presetIn(command)(k)
		if a != c {
			return "agents: " + a + "; commands: " + c
		}
		return a
	})
	agentKeys().reference(&b, "`[jobs.NAME]`: agent jobs", presetIn(agent))
	stepKeys().reference(&b, "Steps", presetIn(&job.Step{}))
	notifierKeys().reference(&b, "`[notify.NAME]`", presetIn(defaultNotifier()))
	pluginKeys().reference(&b, "`[plugins.NAME]`", presetIn(&job.Plugin{}))
	webKeys().reference(&b, "`[web]`", presetIn(&file.Web))
	fleetKeys().reference(&b, "`[fleet]`", presetIn(&file.Fleet))
	return strings.TrimPrefix(b.String(), "\n")
}

func presetIn[T any](preset *T) func(key[T]) string {
	return func(k key[T]) string {
		if value := k.show(preset); k.unset == "" && value != "" {
			return "`" + strings.ReplaceAll(value, `"`, "") + "`"
		}
		return k.unset
	}
}

func (ks keys[T]) reference(b *strings.Builder, title string, preset func(key[T]) string) {
	b.WriteString("\n### " + title + "\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|\n")
	for _, k := range ks {
		b.WriteString("| `" + k.name + "` | " + k.label + " | " + preset(k) + " | " + k.doc + " |\n")
	}
}
