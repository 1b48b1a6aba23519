package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/orchestrator/core/job"
)

type looked struct {
	value string
	err   error
}

func (x *exam) value(ctx context.Context, v job.Value) (string, error) {
	key := fmt.Sprintf("%#v", v)
	l, known := x.values[key]
	if !known {
		l.value, l.err = x.resolver.Value(ctx, v)
		x.values[key] = l
	}
	return l.value, l.err
}

// env returns the variables that can be looked up, and an error for each of the rest.
func (x *exam) env(ctx context.Context, table map[string]job.Value) (env []string, errs []error) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if value, err := x.value(ctx, table[name]); err != nil {
			errs = append(errs, fmt.Errorf("env.%s: %w", name, err))
		} else {
			env = append(env, name+"="+value)
		}
	}
	return env, errs
}
