// Package environ decides what each process finds in its environment, and
// looks up the values that the file only names.
package environ

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/secret"
)

// allowed is all that an agent and its command steps inherit, besides LC_*.
var allowed = strings.Fields(`
	PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LANGUAGE
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS CURL_CA_BUNDLE REQUESTS_CA_BUNDLE
	CLAUDE_CODE_GIT_BASH_PATH CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS
	USERPROFILE USERNAME USERDOMAIN HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA
	PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 COMMONPROGRAMFILES ALLUSERSPROFILE PSMODULEPATH`)

// The variables that every process of a run gets.
const (
	jobVariable  = "ORCHESTRATOR_JOB"
	runVariable  = "ORCHESTRATOR_RUN"
	slotVariable = "ORCHESTRATOR_SLOT"
)

// Source is the daemon's environment and secrets.
type Source struct {
	// Own is the daemon's whole environment.
	Own []string
	// Inherited is what commands and plugins get: Own less Claude's credentials.
	Inherited []string
	// Allowed is what agents and their command steps get.
	Allowed []string
	Secrets *secret.Store

	pool   *process.Pool
	stored atomic.Pointer[stored]
}

// New sorts the daemon's environment.
func New(own []string, secrets *secret.Store, pool *process.Pool) *Source {
	s := &Source{Own: own, Secrets: secrets, pool: pool}
	// A daemon that a job started must not pass that job's marks on.
	s.Inherited = slices.DeleteFunc(slices.Clone(claude.WithoutCredentials(own)), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == jobVariable || name == runVariable || name == slotVariable
	})
	for _, variable := range own {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if slices.Contains(allowed, name) || strings.HasPrefix(name, "LC_") {
			s.Allowed = append(s.Allowed, variable)
		}
	}
	return s
}

// Base is what a job's processes inherit.
func (s *Source) Base(j *job.Job) []string {
	if j.Agent != nil {
		return s.Allowed
	}
	return s.Inherited
}

// Marks are the variables that tell a process which run it belongs to.
func Marks(r *job.Run, zone *time.Location) []string {
	return []string{jobVariable + "=" + r.Job, runVariable + "=" + r.ID, slotVariable + "=" + r.Slot.In(zone).Format(time.RFC3339)}
}
