package environ

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/secret"
	"example.com/orchestrator/core/sidecar"
	"example.com/orchestrator/core/text"
)

const (
	lookupTimeout = time.Minute
	lookupLimit   = 64 << 10
)

// Resolver looks values up for one run or delivery, and masks all it has found
// and every stored secret.
type Resolver struct {
	*Source
	Mask *secret.Masker
	dir  string
	// known are the values that Mask hides.
	known []string
}

// Resolver returns a Resolver whose commands run in dir.
func (s *Source) Resolver(dir string) *Resolver {
	all := s.storedNow()
	return &Resolver{Source: s, Mask: all.mask.Clone(), dir: dir, known: slices.Clip(all.values)}
}

// Value returns a value's text.
func (r *Resolver) Value(ctx context.Context, v job.Value) (value string, err error) {
	switch {
	case v.Secret != "":
		value, err = r.Secrets.Get(v.Secret)
	case v.Env != "":
		if value = process.Getenv(r.Own, v.Env); value == "" {
			err = fmt.Errorf("the variable %s is not set in orchestrator's environment; a service does not get your shell's, so store it with: orchestrator secret set NAME", v.Env)
		}
	case !v.Command.IsZero():
		value, err = r.ask(ctx, v.Command)
	default:
		return v.Text, nil
	}
	if err == nil && !slices.Contains(r.known, value) {
		r.known = append(r.known, value)
		r.Mask.Add(value)
	}
	return value, err
}

func (r *Resolver) ask(ctx context.Context, command job.Command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	stdout, stderr := text.NewTail(lookupLimit), text.NewTail(1024)
	masked := r.Mask.Writer(stderr)
	exit, err := r.pool.Run(ctx, process.Spec{Command: command, Dir: r.dir, Env: r.Inherited, Stdout: bounded{stdout, cancel}, Stderr: masked, Grace: time.Second})
	masked.Close()
	value := strings.TrimRight(stdout.String(), "\r\n")
	switch {
	case err != nil:
	case stdout.Cut():
		err = errors.New("it printed more than 64 KiB")
	case exit.Stopped != nil:
		err = errors.New("it did not finish in time, so it may be waiting for a person")
	case exit.Code != 0:
		err = fmt.Errorf("it exited with code %d: %s", exit.Code, stderr.LastLine())
	case value == "":
		err = errors.New("it printed nothing")
	default:
		return value, nil
	}
	return "", fmt.Errorf("its command gave no value: %w", err)
}

// bounded stops a command as soon as it has printed more than is kept.
type bounded struct {
	*text.Tail
	stop func()
}

func (b bounded) Write(p []byte) (int, error) {
	n, err := b.Tail.Write(p)
	if b.Cut() {
		b.stop()
	}
	return n, err
}

// Env returns a table's variables as NAME=value, in name order.
func (r *Resolver) Env(ctx context.Context, table map[string]job.Value) ([]string, error) {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(table)) {
		value, err := r.Value(ctx, table[name])
		if err != nil {
			return nil, fmt.Errorf("env.%s: %w", name, err)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// Options returns a plugin's options as a JSON object.
func (r *Resolver) Options(ctx context.Context, options map[string]job.Option) (json.RawMessage, error) {
	object := make(map[string]json.RawMessage, len(options))
	for name, option := range options {
		if object[name] = bytes.Clone(option.Literal); option.Literal != nil {
			continue
		}
		value, err := r.Value(ctx, option.Lookup)
		if err == nil {
			object[name], err = json.Marshal(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return json.Marshal(object)
}

// Plugin returns a plugin with its sidecar's environment.
func (r *Resolver) Plugin(ctx context.Context, p job.Plugin) (sidecar.Plugin, error) {
	env, err := r.Env(ctx, p.Env)
	if err != nil {
		return sidecar.Plugin{}, fmt.Errorf("plugins.%s.%w", p.Name, err)
	}
	return sidecar.Plugin{Plugin: p, Environ: process.Merge(r.Inherited, env...), Mask: r.Mask.String}, nil
}
