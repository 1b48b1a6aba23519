package config_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/google/jsonschema-go/jsonschema"

	"example.com/orchestrator/core/config"
)

var update = flag.Bool("update", false, "write the generated parts of docs/")

func TestSettings(t *testing.T) {
	f := load(t, sample(t), "bump.md", "Bump.")
	got := map[string]string{}
	for _, j := range f.Jobs {
		for _, s := range f.Settings(j) {
			got[j.Name+"."+s.Key] = s.Value + " from " + s.Source
		}
	}
	for key, want := range map[string]string{
		"review.model":     `"haiku" from [defaults], line 11`,
		"review.timezone":  `"Europe/Berlin" from line 1`,
		"review.max_turns": `40 from default`,
		"review.before":    `[{ use = "git.diff", ref = "origin/main", since = "48h0m0s" }] from line 22`,
		"bump.model":       `"sonnet" from line 28`,
		"bump.prompt":      "",
		"backup.model":     "",
	} {
		equal(t, key, got[key], want)
	}
	if s := got["backup.env"]; !strings.Contains(s, `RESTIC_PASSWORD = { secret = "restic" }`) || !strings.HasSuffix(s, "line 47 and [defaults], line 13") {
		t.Errorf("env: %s", s)
	}
}

func TestSnapshotHidesTextAndShowsChanges(t *testing.T) {
	const text = "[jobs.a]\ndir = '.'\nprompt_file = 'p.md'\nping = 'https://x/SECRET'\nenv.A = 'SECRET'\n" +
		"before = [{ command = 'x', env.B = 'SECRET' }, { use = 'git.worktree' }]\nafter = [{ use = 'git.publish', branch = 'b', token = 'SECRET' }]\nschema = 's.json'\ntimeout = '1h30m1s'"
	snapshot := func(secret string) map[string]string {
		f := load(t, strings.ReplaceAll(text, "SECRET", secret), "p.md", secret, "s.json", `{"title": "`+secret+`"}`)
		s := config.Snapshot(f.Jobs[0])
		for key := range s {
			s[key] = strings.ReplaceAll(s[key], f.Dir, "")
		}
		return s
	}
	first, second := snapshot("hunter2"), snapshot("hunter3")
	if strings.Contains(fmt.Sprint(first), "hunter") {
		t.Errorf("the snapshot shows private text: %v", first)
	}
	for key := range first {
		equal(t, key+" changed", first[key] != second[key], strings.Contains(" prompt_file ping env before after schema ", " "+key+" "))
	}
	equal(t, "an exact duration", first["timeout"], `"1h30m1s"`)
}

func TestSchemaAgreesWithTheParser(t *testing.T) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(config.JSONSchema(), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		sample(t), commandJob + "timeout = 'none'", commandJob + "timeout = 600", commandJob + "max_turn = 1", agentJob + "access = 'all'",
		commandJob + "env.A = { secret = 'a', env = 'b' }", commandJob + "before = [{ command = 'x', ref = 'y' }]", "[jobs.'a b']\ncommand = 'x'", "",
	} {
		var decoded, instance any
		if _, err := toml.Decode(text, &decoded); err != nil {
			t.Fatal(err)
		}
		data, _ := json.Marshal(decoded)
		if err := json.Unmarshal(data, &instance); err != nil {
			t.Fatal(err)
		}
		_, parser := try(t, text, "bump.md", "Bump.")
		if editor := resolved.Validate(instance); (editor == nil) != (parser == nil) {
			t.Errorf("%s\nschema: %v\nparser: %v", text, editor, parser)
		}
	}
}

func TestDocsAreCurrent(t *testing.T) {
	const page = "../../docs/configuration.md"
	const marker = "<!-- The rest is generated: go test ./core/config -run Docs -update -->\n\n"
	data, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(data), marker)
	for path, want := range map[string]string{
		page:                               prose + marker + config.Reference(),
		"../../docs/schedules.schema.json": string(config.JSONSchema()),
	} {
		if *update {
			write(t, path, want)
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s is stale; run go test ./core/config -run Docs -update", path)
		}
	}
}
