package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core"
	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/job"
)

func (a *app) runCommand() *cobra.Command {
	return a.command("run JOB", "Run a job now, and show its work", func(cmd *cobra.Command, args []string) error {
		return a.attend(cmd.Context(), func(ctx context.Context, client *api.Client) (*job.Run, error) {
			return client.Start(ctx, args[0])
		})
	})
}

// attend starts a run, shows it until its verdict, and cancels it on Ctrl-C.
func (a *app) attend(ctx context.Context, start func(context.Context, *api.Client) (*job.Run, error)) error {
	var mu sync.Mutex
	var followers []*job.Run
	a.ended = func(r *job.Run) {
		mu.Lock()
		defer mu.Unlock()
		if r.Trigger == job.TriggerFollows {
			followers = append(followers, r)
		}
	}
	client, err := a.connect(ctx, running)
	if err != nil {
		return err
	}
	if daemon, err := client.Daemon(ctx); err == nil && daemon != nil && daemon.ConfigError != "" {
		a.err.Indent(screen.Yellow, "", daemon.ConfigError, "The file is broken, so this runs the job as it last was good.")
	}
	interrupted, release := a.untilCanceled(ctx)
	defer release()
	run, err := start(ctx, client)
	if err != nil {
		return err
	}

	w := a.watch(client, run, a.err)
	if err = w.follow(interrupted); interrupted.Err() != nil {
		release() // A second Ctrl-C ends this process, and the keepers end the run.
		w.log.End()
		a.err.Say(screen.Yellow, "Canceling run %s…", run.ID)
		if _, err := w.client.Cancel(ctx, run.ID); err != nil && !errors.Is(err, core.ErrInvalid) {
			return err
		}
		err = errors.Join(w.follow(ctx), exit(exitInterrupted))
	}
	if !w.run.Status.Ended() {
		return err
	}
	a.err.Verdict(w.run)
	if err := a.showAnswer(w.run); err != nil {
		return err
	}
	if err == nil && a.engine != nil {
		err = a.engine.WaitForFollowers(interrupted)
		err = errors.Join(err, a.close())
		for _, follower := range followers {
			a.err.Verdict(follower)
		}
	}
	return errors.Join(err, exitFor(w.run))
}

// showAnswer follows a run's log on stderr with its answer on stdout.
func (a *app) showAnswer(r *job.Run) error {
	return show(a, r, func() {
		// Where both streams go to one place, the answer has just been shown.
		answer := screen.Answer(r)
		if shown := sameStream(os.Stdout, os.Stderr) && answer == r.Result; answer != "" && !shown {
			fmt.Fprintln(a.out, a.out.Paint(screen.Plain, strings.TrimRight(answer, "\r\n")))
		}
	})
}

func sameStream(a, b *os.File) bool {
	if runtime.GOOS == "windows" {
		// There, any two pipes compare as the same file.
		return term.IsTerminal(int(a.Fd())) && term.IsTerminal(int(b.Fd()))
	}
	first, err := a.Stat()
	if err != nil {
		return false
	}
	second, err := b.Stat()
	return err == nil && os.SameFile(first, second)
}
