package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/orchestrator/bench/history"
	"example.com/orchestrator/core/config"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/queue"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/setup"
	"example.com/orchestrator/core/store"
)

// reading times all that reads a history that is large.
func (b *bench) reading() {
	dir := must(os.MkdirTemp(b.dir, "history"))
	state := filepath.Join(dir, "state")
	port := must(net.Listen("tcp", "127.0.0.1:0"))
	check(port.Close())
	path := write(dir, "schedules.toml", must(history.Fill(state, b.jobs, b.runs))+fmt.Sprintf("\n[web]\nlisten = %q\n", port.Addr()))
	orchestrator := func(line string) []byte {
		return must(b.command(dir, append([]string{b.orchestrator}, strings.Fields(line)...)...).Output())
	}
	find := func(query string) string {
		var runs []job.Run
		check(json.Unmarshal(orchestrator("history --json -n 1 "+query), &runs))
		return runs[0].ID
	}
	failed, agent, command := find("bump-deps --status failed"), find("triage --status succeeded"), find("backup --status succeeded")
	lengthen(state, agent, append(must(json.Marshal(job.Entry{Kind: job.EntryText, Text: strings.Repeat("Some *words* of an agent. ", 36)})), '\n'))
	lengthen(state, command, []byte("A line of the length that a build prints, to make a log of 200 MB.\n"))
	ids := strings.NewReplacer("FAILED", failed, "LONG_AGENT", agent, "LONG_COMMAND", command)

	t := newTable(fmt.Sprintf("%d runs of %d jobs: whole process, ms", b.runs, b.jobs))
	commands := func(column string) {
		for _, line := range []string{"--version", "status", "history", "history bump-deps --status failed", "show FAILED", "cost", "why FAILED", "why review"} {
			for range 7 * b.rounds {
				t.add(line, column, took(b.command(dir, append([]string{b.orchestrator}, strings.Fields(ids.Replace(line))...)...)))
			}
		}
	}
	commands("no daemon")
	admission := b.admission(path, state)
	orchestrator("pause") // The made-up jobs have nothing to run.
	daemon := b.serve(b.command(dir, b.orchestrator, "serve"))
	defer daemon.stop()
	daemon.quieten()
	commands("through the daemon")
	for _, line := range []string{"logs LONG_COMMAND", "logs LONG_COMMAND --raw", "logs LONG_AGENT"} {
		cmd, start := b.command(dir, append([]string{b.orchestrator}, strings.Fields(ids.Replace(line))...)...), time.Now()
		check(cmd.Run())
		t.add(line+" (200 MB)", "through the daemon", millis(time.Since(start)))
	}
	t.ratios = false
	t.print()

	t = newTable("The same history: pages and calls, ms")
	token := strings.TrimSpace(string(orchestrator("ui --token")))
	for route := range strings.FieldsSeq(`/ /?q=sync /?page=30 /runs /runs?status=canceled /jobs/review /jobs/sync-mirrors?status=failed
		/runs/FAILED /runs/LONG_AGENT /runs/LONG_COMMAND /metrics /api/v1/status /api/v1/cost /api/v1/cost?rows=true /api/v1/jobs/review
		/api/v1/runs /api/v1/runs?limit=1000 /api/v1/runs/FAILED /api/v1/runs/FAILED/why /api/v1/runs/LONG_AGENT/log`) {
		for range 7 * b.rounds {
			t.add(route, ours, b.get(fmt.Sprint("http://", port.Addr(), ids.Replace(route)), token))
		}
	}
	t.add("admitting an agent's run, with its commit", ours, admission...)
	t.print()
}

// lengthen adds 200 MB to a run's log.
func lengthen(state, runID string, line []byte) {
	log, megabyte := runlog.Dir(filepath.Join(state, "runs")).Append(runID), bytes.Repeat(line, 1_000_000/len(line))
	for range 200 {
		must(log.Write(megabyte))
	}
	check(log.Close())
}

func (b *bench) get(url, token string) float64 {
	request := must(http.NewRequestWithContext(b.ctx, http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	if must(io.Copy(io.Discard, response.Body)); response.StatusCode != http.StatusOK {
		check(fmt.Errorf("%s: %s", url, response.Status))
	}
	return millis(time.Since(start))
}

// admission times the transaction that reserves a run's budget. Finding the credential is left out.
func (b *bench) admission(path, state string) (times []float64) {
	file, db := must(config.Load(path, config.Options{})), must(store.OpenSQLite(b.ctx, filepath.Join(state, setup.Database)))
	defer func() { check(db.Close()) }()
	file.Budget.Caps = job.Caps{Daily: 1e6 * job.Dollar, Monthly: 1e6 * job.Dollar}
	place := &queue.Place{
		Owner: "bench", Unfit: func() string { return "" }, Definition: func(*store.Tx, *job.Job) string { return "" },
		Needs: func(*config.File, *job.Job, job.Billing) queue.Needs {
			return queue.Needs{Billing: job.BillingAPIKey, Credential: "bench"}
		},
	}
	apply := func(rules func(*queue.Queue)) {
		check(db.Write(func(tx *store.Tx) error { rules(queue.In(tx, file, place)); return nil }))
	}
	j := must(file.Job("review"))
	for range 100 * b.rounds {
		var started []queue.Start
		apply(func(q *queue.Queue) { must(q.Submit(j, queue.Request{Trigger: job.TriggerManual})) })
		start := time.Now()
		apply(func(q *queue.Queue) { q.Admit(1); started = q.Started })
		if times = append(times, millis(time.Since(start))); len(started) != 1 {
			check(fmt.Errorf("%s was not admitted", j.Name))
		}
		started[0].Verdict, started[0].Cost = job.Success(), 1
		apply(func(q *queue.Queue) { q.Settle(j, started[0].Record, queue.Ending{}) })
	}
	return times
}
