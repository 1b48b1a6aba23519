// Package doctor looks for what would stop a file's jobs on this machine, in
// this process's environment. It spends nothing and sends nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/environ"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/store"
	"example.com/orchestrator/core/text"
)

// Level is how much a finding matters.
type Level string

// A Problem stops something from working. A Warning may.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is the result of one check. All but those that are OK have a fix.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

// Report is all that was found.
type Report struct {
	// OK means that no finding is a problem.
	OK bool `json:"ok"`
	// Daemon means that the checks ran in the daemon's environment.
	Daemon   bool              `json:"daemon"`
	Findings job.List[Finding] `json:"findings"`
}

// Add appends findings.
func (r *Report) Add(findings ...Finding) {
	r.Findings = append(r.Findings, findings...)
	r.OK = r.Count(Problem) == 0
}

// Count returns how many findings have a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// Patient is what is examined.
type Patient struct {
	Setup *setup.Setup
	// File is the one in force, and Jobs are those of its jobs that can run here.
	File *config.File
	Jobs []*job.Job
	// Daemon means that this process is the daemon.
	Daemon bool
	// Standings have the billing that each job's first run pinned.
	Standings map[string]store.Standing
	// Held are the credentials on hold, by name.
	Held map[string]*store.Hold
	// LeastFree is the disk space below which no agent starts.
	LeastFree int64
	// Awake returns why the machine cannot be kept awake.
	Awake func(context.Context) error
}

type exam struct {
	Patient
	resolver *environ.Resolver
	// values keeps a password manager from being asked the same thing twice.
	values   map[string]looked
	findings []Finding
	faults   int
}

// Examine makes every check but those of Service.
func Examine(ctx context.Context, p Patient) *Report {
	x := &exam{Patient: p, resolver: p.Setup.Environ.Resolver(p.File.Dir), values: map[string]looked{}}
	x.file()
	x.claude(ctx)
	x.credentials(ctx)
	x.jobs(ctx)
	x.git(ctx)
	x.plugins()
	x.notifiers(ctx)
	x.disk()
	x.awake(ctx)
	report := &Report{Daemon: p.Daemon}
	report.Add(x.findings...)
	return report
}

func (x *exam) add(level Level, subject, message, fix string) {
	if level != OK {
		x.faults++
	}
	mask := x.resolver.Mask.String
	x.findings = append(x.findings, Finding{level, subject, mask(message), mask(fix)})
}

func (x *exam) ok(subject, format string, args ...any) {
	x.add(OK, subject, fmt.Sprintf(format, args...), "")
}

// fail records an error with the fix that it gives, or else with this one.
func (x *exam) fail(level Level, subject string, err error, fix string) {
	v := text.Verdict("", err)
	if failure, ok := errors.AsType[*sidecar.Failure](err); ok && failure.Remedy != "" {
		v.Message, v.Remedy = failure.Message, failure.Remedy
	}
	if v.Remedy != "" {
		fix = v.Remedy
	}
	x.add(level, subject, v.Message, fix)
}

// file reads the file again, since the one in force may be its last good version.
func (x *exam) file() {
	file, err := config.Load(x.File.Path, config.Options{Actions: x.Setup.Actions})
	if err == nil {
		x.ok("file", "%s: %s", file.Path, text.Count(len(file.Jobs), "job"))
		return
	}
	fix := "Mend it, then: orchestrator check"
	switch {
	case x.Daemon:
		fix = "The daemon keeps to the last good version, but would not start again. " + fix
	case len(x.File.Jobs) == 0:
		fix = "Its jobs cannot be checked as it is. " + fix
	}
	x.add(Problem, "file", err.Error(), fix)
}

func (x *exam) agents() []*job.Job {
	return slices.DeleteFunc(slices.Clone(x.Jobs), func(j *job.Job) bool { return j.Agent == nil })
}

// some lists the first few names.
func some(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
