package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/text"
)

// checked is check's JSON. A ceiling that nothing bounds is null.
type checked struct {
	OK       bool                     `json:"ok"`
	Jobs     int                      `json:"jobs"`
	Errors   job.List[config.Problem] `json:"errors"`
	Warnings job.List[config.Problem] `json:"warnings"`
	Day      *job.Money               `json:"most_daily_usd"`
	Month    *job.Money               `json:"most_monthly_usd"`
}

func (a *app) checkCommand() *cobra.Command {
	var strict, schema bool
	cmd := a.command("check", "Find every mistake and trap in the file, and the most it can spend", func(*cobra.Command, []string) error {
		if schema {
			_, err := a.out.Write(config.JSONSchema())
			return err
		}
		s, err := a.load(setup.Options{Explain: true})
		if problems, ok := errors.AsType[config.Problems](err); ok {
			return errors.Join(show(a, checked{Errors: job.List[config.Problem](problems)}, func() {}), err)
		} else if err != nil {
			return err
		}
		day, month := s.File.Ceiling(time.Now())
		result := checked{Jobs: len(s.File.Jobs), Warnings: job.List[config.Problem](s.File.Warnings()), Day: bounded(day), Month: bounded(month)}
		result.OK = !strict || len(result.Warnings) == 0
		err = show(a, result, func() {
			for _, warning := range result.Warnings {
				a.err.Say(screen.Yellow, "warning: %s", warning)
			}
			a.out.Say(screen.Plain, "%s: %s, %s.", s.File.Path, text.Count(result.Jobs, "job"), text.Count(len(result.Warnings), "warning"))
			a.out.Say(screen.Plain, "By itself it can spend %s in a day and %s in a month.", most(result.Day), most(result.Month))
		})
		if err == nil && !result.OK {
			return exit(exitUsage)
		}
		return err
	})
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the file's JSON Schema, for an editor, instead")
	return cmd
}

func bounded(m job.Money) *job.Money {
	if m == config.Unbounded {
		return nil
	}
	return &m
}

func most(m *job.Money) string {
	if m == nil {
		return "without limit"
	}
	return "at most " + m.String()
}
