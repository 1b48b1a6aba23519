package config

import (
	"fmt"

	"example.com/orchestrator/core/job"
)

// Setting is one effective value of a job and where it came from.
type Setting struct {
	Key string `json:"key"`
	// Value is written as TOML, and hides what Snapshot hides.
	Value string `json:"value"`
	// Source is "default", "[defaults], line 4" or "line 12". It is empty
	// unless the file was loaded with Explain.
	Source string `json:"source"`
}

// Settings lists the job's keys that have a value, in the reference's order.
func (f *File) Settings(j *job.Job) []Setting {
	var settings []Setting
	for _, k := range keysOf(j) {
		if value := k.show(j); value != "" {
			settings = append(settings, Setting{k.name, value, f.origin.describe(j, k.name)})
		}
	}
	return settings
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
	case key == "timezone":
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
