package environ

import (
	"slices"
	"strings"

	"example.com/orchestrator/core/secret"
)

// stored is every secret of the store. All are masked in every run, since a
// command can come by one without naming it: from a file, or a server's error.
type stored struct {
	list   []secret.Info
	values []string
	mask   *secret.Masker
}

// storedNow reads the secrets again only if one has been set or removed.
func (s *Source) storedNow() *stored {
	list, _ := s.Secrets.List() // A run that names a secret reports what cannot be read.
	same := func(a, b secret.Info) bool { return a.Name == b.Name && a.SetAt.Equal(b.SetAt) }
	if known := s.stored.Load(); known != nil && slices.EqualFunc(known.list, list, same) {
		return known
	}
	all := &stored{}
	for _, info := range list {
		if value, err := s.Secrets.Get(info.Name); err == nil {
			all.list, all.values = append(all.list, info), append(all.values, value)
		}
	}
	all.mask = secret.NewMasker(all.values...)
	s.stored.Store(all)
	return all
}

// Withheld returns a masker for the secrets that a process with these
// variables has not been given.
func (r *Resolver) Withheld(env []string) *secret.Masker {
	return secret.NewMasker(slices.DeleteFunc(slices.Clone(r.known), func(value string) bool {
		return slices.ContainsFunc(env, func(variable string) bool {
			_, given, _ := strings.Cut(variable, "=")
			return given == value
		})
	})...)
}
