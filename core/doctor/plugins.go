package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/outbox"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/text"
)

// oldestGit is what the bundled plugin needs.
var oldestGit = []int{2, 31}

func (x *exam) git(ctx context.Context) {
	users := slices.DeleteFunc(slices.Clone(x.Jobs), func(j *job.Job) bool {
		return !slices.ContainsFunc(slices.Concat(j.Before, j.After), func(s job.Step) bool { return s.Plugin == "git" })
	})
	said, err := x.runGit(ctx, x.File.Dir, "--version")
	version := make([]int, 2)
	if err == nil {
		if _, err = fmt.Sscanf(said, "git version %d.%d", &version[0], &version[1]); err != nil || slices.Compare(version, oldestGit) < 0 {
			err = fmt.Errorf("git --version says %q, and git steps need %d.%d or newer", said, oldestGit[0], oldestGit[1])
		}
	}
	switch {
	case err != nil && len(users) == 0:
		x.ok("git", "Not usable, and no step needs it")
		return
	case err != nil:
		x.add(Problem, "git", text.Verdict("", err).Message, "Install a current git where orchestrator's PATH finds it, then restart orchestrator.")
		return
	}
	x.ok("git", "%s", said)
	for _, j := range users {
		if enter(j.Dir) != nil {
			continue
		}
		if _, err := x.runGit(ctx, j.Dir, "rev-parse", "--git-dir"); err != nil {
			x.add(Problem, "jobs."+j.Name, fmt.Sprintf("Its git steps cannot work in %s: %v", j.Dir, err), "Make dir a clone that belongs to you, or a folder in one.")
		}
	}
}

func (x *exam) runGit(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output := text.NewTail(1024)
	complaint := text.NewTail(1024)
	exit, err := x.Setup.Pool.Run(ctx, process.Spec{
		Command: job.Command{Args: append([]string{"git"}, args...)}, Dir: dir, Env: x.Setup.Environ.Inherited, Stdout: output, Stderr: complaint,
	})
	if err == nil && (exit.Code != 0 || exit.Stopped != nil) {
		err = fmt.Errorf("git %s failed: %s", args[0], text.Line(complaint.String(), 300))
	}
	return strings.TrimSpace(output.String()), err
}

func (x *exam) plugins() {
	for _, name := range slices.Sorted(maps.Keys(x.File.Plugins)) {
		subject := "plugins." + name
		if actions, err := x.Setup.Actions(x.File.Plugins[name]); err != nil {
			x.fail(Problem, subject, err, fmt.Sprintf("Correct command in [%s].", subject))
		} else {
			x.ok(subject, "It starts, and has %s", text.Count(len(actions), "action"))
		}
	}
}

func (x *exam) notifiers(ctx context.Context) {
	for _, n := range x.File.Notifiers {
		subject := "notify." + n.Name
		if err := x.notifier(ctx, n); err != nil {
			x.fail(Problem, subject, err, fmt.Sprintf("Correct it in [%s].", subject))
		} else {
			x.ok(subject, "Set up; to send a message: orchestrator notify test %s", n.Name)
		}
	}
	for _, j := range x.Jobs {
		if j.Ping.IsZero() {
			continue
		}
		if err := x.notifier(ctx, job.Notifier{Plugin: "notify", Action: "ping", Options: map[string]job.Option{"url": {Lookup: j.Ping}}}); err != nil {
			x.fail(Problem, "jobs."+j.Name+".ping", err, fmt.Sprintf("Correct ping in [jobs.%s].", j.Name))
		}
	}
}

// dryRun is the option by which a notifier's action offers to check the others and send nothing.
const dryRun = "dry_run"

func (x *exam) notifier(ctx context.Context, n job.Notifier) error {
	options := map[string]job.Option{dryRun: {Literal: json.RawMessage("true")}}
	for _, name := range slices.Sorted(maps.Keys(n.Options)) {
		option := n.Options[name]
		if option.Literal == nil {
			value, err := x.value(ctx, option.Lookup)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			option.Lookup = job.Value{Text: value}
		}
		if name != dryRun {
			options[name] = option
		}
	}
	actions, err := x.Setup.Actions(x.File.Plugin(n.Plugin))
	offered := slices.ContainsFunc(actions, func(a job.Action) bool {
		return strings.EqualFold(a.Name, n.Action) &&
			slices.ContainsFunc(a.Options, func(o job.ActionOption) bool { return o.Name == dryRun && o.Type == job.OptionBool })
	})
	if !offered {
		return err
	}
	n.Options = options
	return outbox.Sender{Plugins: x.Setup.Plugins, Environ: x.Setup.Environ}.Send(ctx, x.File, n,
		&job.Event{ID: job.NewID(), Kind: job.EventAttention, At: time.Now(), Title: "A check by orchestrator doctor"})
}
