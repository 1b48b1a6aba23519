package queue_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
)

// The same cases on every run, unless -rapid.seed asks for others.
func init() { _ = flag.Set("rapid.seed", "1") }

func scheduled(expression, keys string) string {
	return fmt.Sprintf("[jobs.j]\ncommand = 'x'\nschedule = %s\n%s\n", expression, keys)
}

// look does what the daemon does for the job j when it loads the file and then wakes.
func (w *world) look() (next time.Time) {
	w.do(func(q *queue.Queue) {
		if j := w.file.Lookup("j"); q.Adopt(j).Schedule != "" {
			next = q.Claim(j)
		}
	})
	return next
}

// slots writes j's records, oldest first, as "15:04 trigger verdict missed".
func (w *world) slots() (summary string) {
	for _, r := range w.history("j") {
		summary = fmt.Sprintf("%s %s %s %d; ", r.Slot.UTC().Format("Mon 15:04"), r.Trigger, r.Label(), r.Missed) + summary
	}
	return summary
}

func TestANewJobHasMissedNothingAndASlotIsClaimedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'0 * * * *'", ""))
	equal(t, "the next slot", w.look().UTC(), monday.Add(time.Hour))
	equal(t, "at first", w.slots(), "")
	w.pass(time.Hour)
	w.look()
	w.look()
	equal(t, "on time", w.slots(), "Mon 13:00 schedule queued 0; ")
}

func TestAfterAGapOnlyTheNewestSlotRunsAndTheRestAreOneRecord(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"":                  "Thu 11:00 schedule skipped: missed 71; Thu 12:00 catch_up queued 0; ",
		"catch_up = '20m'":  "Thu 12:00 schedule skipped: missed 72; ",
		"catch_up = 'none'": "Thu 12:00 schedule skipped: missed 72; ",
	} {
		w := newWorld(t, scheduled("'0 * * * *'", keys))
		w.look()
		w.pass(72*time.Hour + 30*time.Minute)
		w.look()
		equal(t, keys, w.slots(), want)
	}
}

func TestAClockSetBackRepeatsNoSlotAndSilencesNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'0 * * * *'", "overlap = 'allow'"))
	w.look()
	for _, step := range []time.Duration{time.Hour, -90 * time.Minute, 90 * time.Minute} {
		w.pass(step)
		w.look()
	}
	equal(t, "the runs of 13:00", len(w.history("j")), 2) // The slot at 12:00 passed on the second way round.
	equal(t, "13:00", w.history("j")[1].Slot.UTC(), monday.Add(time.Hour))

	const decade = 10 * 365 * 24 * time.Hour
	w.pass(decade)
	w.look()
	w.pass(-decade)
	equal(t, "the next slot after a wrong clock", w.look().UTC(), monday.Add(2*time.Hour))
}

func TestAChangedScheduleAccountsForWhatTheOldOneOwed(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"'0 0 1 1 *'":                "Mon 15:00 schedule skipped: missed 3; ",
		"['0 * * * *', '5 9 * * *']": "Mon 14:00 schedule skipped: missed 2; Mon 15:00 catch_up queued 0; ",
	} {
		w := newWorld(t, scheduled("'0 * * * *'", ""))
		w.look()
		w.pass(3*time.Hour + 10*time.Minute)
		w.load(scheduled(expression, ""))
		w.look()
		equal(t, expression, w.slots(), want)
	}
}

func TestAJobThatWasDisabledHasMissedNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'0 * * * *'", ""))
	w.look()
	w.load(scheduled("'0 * * * *'", "enabled = false"))
	w.look()
	w.pass(5*time.Hour + time.Minute)
	w.load(scheduled("'0 * * * *'", ""))
	w.look()
	equal(t, "its records", w.slots(), "")
}

func TestJitterDelaysTheStartButNotTheSlot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'0 * * * *'", "jitter = '30m'"))
	w.look()
	w.pass(time.Hour)
	w.look()
	wake := w.admit().Wake
	if delay := wake.Sub(w.now); delay <= 0 || delay > 30*time.Minute {
		t.Fatalf("it is delayed by %s", delay)
	}
	w.now = wake.Add(time.Millisecond)
	w.admit()
	equal(t, "its record", w.slots(), "Mon 13:00 schedule running 0; ")
}

func TestASlotLeftQueuedDoesNotStartDaysLater(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'0 13 * * MON'", ""))
	w.look()
	w.pass(time.Hour)
	w.look()
	w.pass(3 * 24 * time.Hour)
	w.do((*queue.Queue).Expire)
	equal(t, "its record", w.slots(), "Mon 13:00 schedule skipped: missed 1; ")
}

func TestRebootFiresOnceForEachBoot(t *testing.T) {
	t.Parallel()
	w := newWorld(t, scheduled("'@reboot'", "overlap = 'allow'"))
	for _, boot := range []string{"first", "first", "second"} {
		w.do(func(q *queue.Queue) { q.Reboot(w.file.Lookup("j"), boot) })
	}
	equal(t, "its runs", len(w.history("j")), 2)
}

func TestWheneverTheDaemonLooksEverySlotHasOneRecord(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(rt *rapid.T) {
		overlap := rapid.SampledFrom([]string{"skip", "queue", "replace", "allow"}).Draw(rt, "overlap")
		w := openWorld(rt, t.TempDir(), scheduled("'*/10 * * * *'", "catch_up = '5m'\noverlap = '"+overlap+"'"))
		defer w.store.Close() //nolint:errcheck // The folder is thrown away.
		w.look()
		for _, gap := range rapid.SliceOfN(rapid.OneOf(rapid.IntRange(0, 900), rapid.IntRange(0, 1_000_000)), 1, 8).Draw(rt, "seconds") {
			w.pass(time.Duration(gap) * time.Second)
			w.look()
			if started := w.admit().Started; len(started) > 0 && gap%2 == 0 {
				w.end(started[0].ID, job.Success(), 0)
			}
		}
		accounted, seen := 0, map[time.Time]bool{}
		for _, r := range w.history("j") {
			equal(rt, "a slot had a record already", seen[r.Slot], false)
			accounted, seen[r.Slot] = accounted+max(r.Missed, 1), true
		}
		equal(rt, "slots accounted for", accounted, int(w.now.Sub(monday)/(10*time.Minute)))
	})
}
