package config

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/text"
)

// Setting is one effective value of a job and where it came from.
type Setting struct {
	Key string `json:"key"`
	// Value is written as TOML, with "…" for text that may be private.
	Value string `json:"value"`
	// Unset says what holds instead, if there is no value.
	Unset string `json:"unset,omitempty"`
	// Source is "default", "[defaults], line 4" or "line 12". It is empty
	// unless the file was loaded with Explain.
	Source string `json:"source"`
}

// Settings lists the job's keys that have an effect, in the reference's order.
func (f *File) Settings(j *job.Job) []Setting {
	var settings []Setting
	for _, k := range keysOf(j) {
		s := Setting{Key: k.name, Value: withoutDigests(k.show(j)), Source: f.origin.describe(j, k.name)}
		switch {
		case s.Value == "" && k.unset == "":
			continue
		case s.Value == "":
			s.Unset = strings.ReplaceAll(k.unset, "`", "")
		case k.name == "prompt":
			s.Value = text.TOMLString(text.Line(j.Agent.Prompt, 80))
		}
		settings = append(settings, s)
	}
	return settings
}

// ShowStep writes a step as Settings would.
func ShowStep(s job.Step) string { return withoutDigests(step(job.PhaseAfter).show(s)) }

var digests = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`( # )?sha256:[0-9a-f]{8}\b`) })

// withoutDigests is for showing: a short value can be guessed from its digest.
func withoutDigests(shown string) string {
	return digests().ReplaceAllStringFunc(shown, func(digest string) string {
		if digest[0] == ' ' {
			return ""
		}
		return "…"
	})
}

func (o *origin) describe(j *job.Job, key string) string {
	own, shared := o.tables[j].Get(key), o.defaults.Get(key)
	switch {
	case o.tables[j] == nil:
		return ""
	case own != nil && shared != nil && key == "env":
		return fmt.Sprintf("line %d and [defaults], line %d", own.Line, shared.Line)
	case own != nil:
		return fmt.Sprintf("line %d", own.Line)
	case shared != nil:
		return fmt.Sprintf("[defaults], line %d", shared.Line)
	case key == "timezone" && o.root.Get(key) != nil:
		return fmt.Sprintf("line %d", o.root.Get(key).Line)
	}
	return "default"
}

// Snapshot is the job's effective values as TOML, by key, to store with a run.
// Text in env and ping, and the contents of files, appear only as short digests.
func Snapshot(j *job.Job) map[string]string {
	ks := keysOf(j)
	snapshot := make(map[string]string, len(ks))
	for i := range ks {
		if value := ks[i].show(j); value != "" {
			snapshot[ks[i].name] = value
		}
	}
	return snapshot
}
