// Package repo runs the user's own git in the user's repository, unattended
// and without a trace in their checkout, index or refs.
package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/orchestrator/plugins/git/internal/inert"
	"example.com/orchestrator/plugins/sdk"
)

// Git is a way to start git: a folder, an environment and settings. Its
// methods return changed copies.
type Git struct {
	dir    string
	env    []string
	config []string // key, value, key, value
	stdin  io.Reader
}

// Null is git's name for the null device, on Windows too.
const Null = "/dev/null"

// inherited are the variables that would aim git at another repository or
// change what it prints, as when the daemon was started from a git hook.
var inherited = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
	"GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_ATTR_SOURCE", "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// New returns the git of a step, started in dir.
func New(s *sdk.Step, dir string) Git {
	// A transfer that stalls for two minutes fails, and so is tried again.
	env := []string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=120"}
	env = append(env, os.Environ()...)
	// An inherited askpass is a dialogue. One in the step's env was put there on purpose.
	env = append(append(env, "GIT_ASKPASS="), s.Env...)
	env = slices.DeleteFunc(env, func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return slices.Contains(inherited, strings.ToUpper(name))
	})
	// ssh is made to put every question to a program that fails. Unlike
	// BatchMode, that needs no change to the user's own SSH command.
	env = append(env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force",
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C", "LANGUAGE=C")
	// A file can hold no hooks. The null device is no such path on Windows.
	noHooks, _ := os.Executable()
	return Git{dir: dir, env: env}.Config(
		"core.askPass", "", "credential.interactive", "false",
		"core.hooksPath", cmp.Or(noHooks, Null), "core.fsmonitor", "", "submodule.recurse", "false",
		"gc.auto", "0", "maintenance.auto", "false", "fetch.writeCommitGraph", "false",
		"core.logAllRefUpdates", "false", "core.packedRefsTimeout", "10000",
		"core.quotePath", "false", "color.ui", "false", "i18n.commitEncoding", "UTF-8", "i18n.logOutputEncoding", "UTF-8",
	)
}

// In starts git in dir.
func (g Git) In(dir string) Git { g.dir = dir; return g }

// Env adds NAME=value pairs.
func (g Git) Env(vars ...string) Git { g.env = slices.Concat(g.env, vars); return g }

// Config overrides settings, given as keys and values in turn.
func (g Git) Config(pairs ...string) Git { g.config = slices.Concat(g.config, pairs); return g }

// Stdin gives the next command its input.
func (g Git) Stdin(r io.Reader) Git { g.stdin = r; return g }

// Input is Stdin for text.
func (g Git) Input(text string) Git { return g.Stdin(strings.NewReader(text)) }

// environ passes settings in the environment, where other users cannot read
// them, after any that the user passes that way.
func (g Git) environ() []string {
	env, n := slices.Clone(g.env), 0
	for _, v := range env {
		if count, ok := strings.CutPrefix(v, "GIT_CONFIG_COUNT="); ok {
			n, _ = strconv.Atoi(count)
		}
	}
	for pair := range slices.Chunk(g.config, 2) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, pair[1]))
		n++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(n))
}

// Stream runs git with its stdout going to w. An error from w ends it and is returned.
func (g Git) Stream(ctx context.Context, w io.Writer, args ...string) error {
	var stderr bytes.Buffer
	out := &watched{w: w}
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, g.environ(), g.stdin, out, &stderr
	// A shared SSH connection or a credential cache may keep the pipes open.
	cmd.WaitDelay = 5 * time.Second
	detach(cmd)
	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case out.err != nil:
		return out.err
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s was stopped: %w", args[0], ctx.Err())
	case errors.Is(err, exec.ErrNotFound):
		return sdk.Failf("git is not installed, or not on orchestrator's PATH.").Fix("Install git 2.31 or newer, then restart orchestrator.")
	case exited:
		return &Error{Command: args[0], Code: exit.ExitCode(), Stderr: stderr.String()}
	}
	return fmt.Errorf("git %s could not start: %w", args[0], err)
}

// watched remembers a write's error, which exec would hide behind git's broken pipe.
type watched struct {
	w   io.Writer
	err error
}

func (o *watched) Write(p []byte) (n int, err error) {
	n, o.err = o.w.Write(p)
	return n, o.err
}

// Run runs git for its effect.
func (g Git) Run(ctx context.Context, args ...string) error {
	return g.Stream(ctx, io.Discard, args...)
}

// Text returns git's stdout without its last newline, also when git failed.
func (g Git) Text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.Stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Maybe is Text for a question that git answers with exit code 1 when there is no such thing.
func (g Git) Maybe(ctx context.Context, args ...string) (string, error) {
	out, err := g.Text(ctx, args...)
	if e, ok := errors.AsType[*Error](err); ok && e.Code == 1 {
		return "", nil
	}
	return out, err
}

// Words returns the words of git's stdout.
func (g Git) Words(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Text(ctx, args...)
	return strings.Fields(out), err
}

// Records returns the NUL-terminated records of git's stdout.
func (g Git) Records(ctx context.Context, args ...string) ([]string, error) {
	var out strings.Builder
	err := g.Stream(ctx, &out, args...)
	records := strings.Split(out.String(), "\x00")
	return records[:len(records)-1], err
}

// Settings returns the keys and values, in order, of the settings whose keys match pattern.
func (g Git) Settings(ctx context.Context, pattern string) ([][2]string, error) {
	out, err := g.Maybe(ctx, "config", "-z", "--get-regexp", pattern)
	var settings [][2]string
	for record := range strings.SplitSeq(out, "\x00") {
		if key, value, ok := strings.Cut(record, "\n"); ok {
			settings = append(settings, [2]string{key, value})
		}
	}
	return settings, err
}

// Error is a git command that failed.
type Error struct {
	Command, Stderr string
	Code            int
}

func (e *Error) Error() string { return fmt.Sprintf("git %s failed: %s", e.Command, Reason(e)) }

var userinfo = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(https?://)[^/\s]*@`) })

// WithoutLogin removes user names and passwords from the web addresses in s.
func WithoutLogin(s string) string { return userinfo().ReplaceAllString(s, "$1") }

// Reason returns what git said of an error, as one plain line.
func Reason(err error) string {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err.Error()
	}
	var said []string
	for line := range strings.Lines(WithoutLogin(e.Stderr)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "hint:") {
			said = append(said, strings.TrimPrefix(strings.TrimPrefix(line, "fatal: "), "error: "))
		}
	}
	if len(said) == 0 {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return strings.TrimRight(inert.Line(strings.Join(said, " "), 600), ".")
}

// Says reports whether err is from git and mentions any of the lower-case phrases.
func Says(err error, phrases ...string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(e.Stderr), p) })
}
