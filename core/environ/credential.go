package environ

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/orchestrator/core/claude"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
)

// Credential finds what pays for an agent whose job has these variables. The
// job's own billing comes before the pinned one.
func (s *Source) Credential(j *job.Job, pinned job.Billing, env []string) (claude.Credential, error) {
	stored := func(name string) (string, bool) {
		value, err := s.Secrets.Get(name)
		return value, err == nil && !claude.HasCredential(env)
	}
	return claude.ResolveCredential(cmp.Or(j.Agent.Billing, pinned), process.Merge(s.Own, env...), stored)
}

// Foresee is Credential for before a run starts: it starts no process, so a
// value that a command gives is stood in for by the command. It also returns
// the name that holds and allowances are kept under: jobs share it unless they
// bring a credential of their own.
func (s *Source) Foresee(j *job.Job, pinned job.Billing) (c claude.Credential, name string, err error) {
	var env []string
	resolver := s.Resolver("")
	for _, variable := range slices.Sorted(maps.Keys(j.Env)) {
		value := j.Env[variable].Command.String()
		if value == "" {
			value, _ = resolver.Value(context.Background(), j.Env[variable]) // The run reports what is missing.
		}
		env = append(env, variable+"="+value)
	}
	c, err = s.Credential(j, pinned, env)
	name = string(cmp.Or(c.Billing, j.Agent.Billing, pinned, "none"))
	if shared, _ := s.Credential(j, pinned, nil); shared.Fingerprint != c.Fingerprint {
		name = fmt.Sprintf("%s of %s", name, j.Name)
	}
	return c, name, err
}
