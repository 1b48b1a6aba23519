package report

import (
	"cmp"
	"context"
	"time"

	"example.com/orchestrator/core/budget"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/store"
)

// Status is how everything stands.
type Status struct {
	At       time.Time `json:"at"`
	Config   string    `json:"config"`
	StateDir string    `json:"state_dir"`
	// Timezone is the file's; empty is the machine's.
	Timezone string `json:"timezone"`
	// Daemon is null when none is up.
	Daemon *Daemon `json:"daemon"`
	// Attention is what needs a person, most pressing first.
	Attention     job.List[Finding]           `json:"attention"`
	Jobs          job.List[JobStatus]         `json:"jobs"`
	Budget        job.List[budget.Account]    `json:"budget"`
	Credentials   job.List[*store.Credential] `json:"credentials"`
	Notifications job.List[store.Backlog]     `json:"notifications"`
	// Fleet has the daemons that are up or have gone in the last day. It is left out for a machine on its own.
	Fleet []Node `json:"fleet,omitzero"`
}

// Daemon is the process that serves the file.
type Daemon struct {
	PID int `json:"pid"`
	// Start tells the process from a later one with the same pid.
	Start    string    `json:"start"`
	Since    time.Time `json:"since"`
	Stopping bool      `json:"stopping"`
	// ConfigError is why the file as it was last saved is not in force.
	ConfigError string `json:"config_error,omitempty"`
}

// JobStatus is how one job stands.
type JobStatus struct {
	Name     string           `json:"name"`
	Kind     job.Kind         `json:"kind"`
	Schedule job.List[string] `json:"schedule"`
	Inbox    string           `json:"inbox,omitempty"`
	Follows  string           `json:"follows,omitempty"`
	Enabled  bool             `json:"enabled"`
	// Paused is why the job is paused, or empty.
	Paused string `json:"paused"`
	// Next is its next slot, and Anchor the instant that its @every counts from.
	Next   *time.Time `json:"next"`
	Anchor time.Time  `json:"anchor,omitzero"`
	// Running and Queued count its runs. Waiting is why the first queued one waits.
	Running int    `json:"running"`
	Queued  int    `json:"queued"`
	Waiting string `json:"waiting,omitempty"`

	Last        *Last      `json:"last"`
	LastSuccess *time.Time `json:"last_success"`
	// Failing means that a run has failed and none has succeeded since.
	Failing bool `json:"failing"`
	// Recent has a letter for each of its last verdicts, oldest first: Succeeded,
	// Nothing to do, Failed, sKipped, Canceled.
	Recent string `json:"recent"`
	// Billing is the way to pay that its runs have pinned, if they have.
	Billing job.Billing `json:"billing,omitempty"`
}

// Last is a job's latest verdict.
type Last struct {
	ID      string     `json:"id"`
	Status  job.Status `json:"status"`
	Reason  job.Reason `json:"reason"`
	EndedAt time.Time  `json:"ended_at"`
}

// Verdict is the status and the reason.
func (l *Last) Verdict() job.Verdict { return job.Verdict{Status: l.Status, Reason: l.Reason} }

// Status returns how every job, cap, credential and notifier stands.
func (r *Reader) Status(ctx context.Context) (*Status, error) {
	s := &Status{Config: r.File.Path, StateDir: r.Setup.StateDir, Timezone: r.File.Timezone, Daemon: r.Daemon}
	return s, r.Store.Read(ctx, func(tx *store.Tx) error {
		s.At = tx.Now
		cursors, standings, pauses := tx.Cursors(), tx.Standings(), tx.Pauses()
		all, live := tx.Live(), map[string][]*store.Record{}
		if r.Place.Fleet {
			s.Fleet = r.nodes(tx, all)
		}
		for _, record := range all {
			live[record.Job] = append(live[record.Job], record)
		}
		s.Jobs = make([]JobStatus, len(r.File.Jobs))
		for i, j := range r.File.Jobs {
			s.Jobs[i] = r.jobStatus(tx, j, cursors[j.Name], standings[j.Name], live[j.Name])
			s.Jobs[i].Paused = cmp.Or(pauses[j.Name], pauses[store.All])
		}
		s.Budget, s.Credentials, s.Notifications = r.accounts(tx), r.credentials(tx), tx.Backlogs()
		s.Attention = r.attention(tx, s, standings, pauses)
		return nil
	})
}

// Job returns how one job stands.
func (r *Reader) Job(ctx context.Context, name string) (s JobStatus, err error) {
	j, err := r.File.Job(name)
	if err != nil {
		return s, Refusal(ErrNotFound, "%v", err)
	}
	err = r.Store.Read(ctx, func(tx *store.Tx) error {
		s = r.jobStatus(tx, j, tx.Cursor(j.Name), tx.Standing(j.Name), tx.LiveOf(j.Name))
		s.Paused = cmp.Or(tx.Paused(j.Name), tx.Paused(store.All))
		return nil
	})
	return s, err
}

func (r *Reader) jobStatus(tx *store.Tx, j *job.Job, cursor store.Cursor, standing store.Standing, live []*store.Record) JobStatus {
	s := JobStatus{
		Name: j.Name, Kind: j.Kind(), Schedule: j.Schedules, Inbox: j.Inbox, Follows: j.Follows.Job, Enabled: j.Enabled,
		Recent: standing.Recent, Billing: standing.Billing,
	}
	if rhythm := queue.Rhythm(j); rhythm != "" {
		if s.Anchor = tx.Now.Truncate(time.Second); cursor.Schedule == rhythm {
			s.Anchor = cursor.Anchor
		}
		if next := r.File.Schedule(j).Next(tx.Now, s.Anchor); !next.IsZero() {
			s.Next = &next
		}
	}
	if standing.LastRun != "" {
		s.Last = &Last{standing.LastRun, standing.LastStatus, standing.LastReason, standing.LastEnded}
	}
	if !standing.LastSuccess.IsZero() {
		s.LastSuccess = &standing.LastSuccess
	}
	for _, record := range live {
		switch run := r.current(tx, record); run.Status {
		case job.Running:
			s.Running++
		case job.Queued:
			if s.Queued++; s.Waiting == "" {
				s.Waiting = run.Message
			}
		default:
			s.Last, s.Recent = &Last{run.ID, run.Status, run.Reason, *run.EndedAt}, s.Recent+queue.Letter(run.Verdict)
		}
	}
	s.Failing = standing.Failure != "" || s.Last != nil && s.Last.Status == job.Failed
	return s
}

// AllPaused reports whether every job is paused at once, which unpausing one does not lift.
func (r *Reader) AllPaused(ctx context.Context) (paused bool, err error) {
	err = r.Store.Read(ctx, func(tx *store.Tx) error { paused = tx.Paused(store.All) != ""; return nil })
	return paused, err
}
