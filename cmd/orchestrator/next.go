package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/schedule"
	"example.com/orchestrator/core/setup"
)

const (
	maxSlots   = 100_000
	slotLayout = "Mon 2006-01-02 15:04:05 MST"
)

func (a *app) nextCommand() *cobra.Command {
	var from string
	var count int
	cmd := a.command("next JOB", "List a job's coming slots", func(cmd *cobra.Command, args []string) error {
		if count < 1 || count > maxSlots {
			return usagef("-n must be from 1 to %d", maxSlots)
		}
		s, j, err := a.loadJob(setup.Options{Reading: true}, args[0])
		if err != nil {
			return err
		}
		zone := queue.Zone(s.File, j)
		after, err := parseTime(from, zone)
		if err != nil {
			return err
		}
		slots, err := a.slots(cmd.Context(), s, j, after, count)
		if err != nil {
			return err
		}
		if len(slots) == 0 {
			a.err.Say(screen.Plain, "%s has no slots by the clock; start it with: orchestrator run %[1]s", j.Name)
		} else if !j.Enabled {
			a.err.Say(screen.Yellow, "%s has enabled = false, so these slots will not run.", j.Name)
		}
		return show(a, slots, func() {
			for _, slot := range slots {
				note := ""
				if !schedule.InWindow(j.Window, zone, slot) {
					note = "  (outside its window)"
				}
				a.out.Say(screen.Plain, "%s%s", slot.Format(slotLayout), note)
			}
		})
	})
	cmd.Flags().StringVar(&from, "from", "", "list the slots after this `time`, such as 2030-03-30 or 2030-03-30T12:00:00Z (default now)")
	cmd.Flags().IntVarP(&count, "count", "n", 5, "how many slots")
	return cmd
}

// slots lists a job's slots in its own zone.
func (a *app) slots(ctx context.Context, s *setup.Setup, j *job.Job, after time.Time, count int) (slots job.List[time.Time], err error) {
	rhythm, anchor := s.File.Schedule(j), after.Truncate(time.Second)
	if rhythm == nil {
		return nil, nil
	}
	// @every counts from when a daemon first saw the job, which only the history knows.
	every := slices.ContainsFunc(j.Schedules, func(e string) bool { return strings.Contains(strings.ToLower(e), "@every") })
	if every && s.HasHistory() {
		client, err := a.connect(ctx, reading)
		if err != nil {
			return nil, err
		}
		if status, err := client.Job(ctx, j.Name); err == nil && !status.Anchor.IsZero() {
			anchor = status.Anchor
		}
	}
	for len(slots) < count {
		if after = rhythm.Next(after, anchor); after.IsZero() {
			break
		}
		slots = append(slots, after.In(queue.Zone(s.File, j)))
	}
	return slots, nil
}

func parseTime(value string, zone *time.Location) (time.Time, error) {
	if value == "" {
		return time.Now(), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, strings.Replace(strings.TrimSpace(value), " ", "T", 1), zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usagef("--from %q is not a time; write it as 2030-03-30, \"2030-03-30 12:00\" or 2030-03-30T12:00:00Z", value)
}
