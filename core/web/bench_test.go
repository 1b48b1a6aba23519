package web

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

var (
	benchJobs = flag.Int("jobs", 1000, "the jobs in BenchmarkAnswers")
	benchRuns = flag.Int("runs", 1_000_000, "the runs in BenchmarkAnswers")
)

func BenchmarkAnswers(b *testing.B) {
	s := newSite(b, *benchJobs, *benchRuns, Options{})
	s.reads = rate.NewLimiter(rate.Inf, 0)
	entry, err := json.Marshal(job.Entry{Kind: job.EntryText, Text: strings.Repeat("Some *words* of an agent. ", 36)})
	must(b, err)
	mebibyte := bytes.Repeat(append(entry, '\n'), 1<<20/len(entry))
	long := func(name string) string {
		parts := make([]io.Reader, 200)
		for i := range parts {
			parts[i] = bytes.NewReader(mebibyte)
		}
		return s.add(name, io.MultiReader(parts...), func(*job.Run) {}).ID
	}
	failed := s.history(report.Query{Job: "bump-deps", Status: job.Failed, Limit: 1})[0].ID
	names := strings.NewReplacer("FAILED", failed, "LONG_AGENT", long("triage"), "LONG_COMMAND", long("backup"))
	for _, path := range []string{
		"/", "/?q=sync", "/?page=30", "/runs", "/runs?status=canceled", "/jobs/review", "/jobs/sync-mirrors?status=failed",
		"/runs/FAILED", "/runs/LONG_AGENT", "/runs/LONG_COMMAND", "/metrics",
		"/api/v1/status", "/api/v1/cost", "/api/v1/cost?rows=true", "/api/v1/jobs/review", "/api/v1/runs", "/api/v1/runs?limit=1000",
		"/api/v1/runs/FAILED", "/api/v1/runs/FAILED/why", "/api/v1/runs/LONG_AGENT/log",
	} {
		b.Run(path, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				start := time.Now()
				s.get(names.Replace(path))
				took = append(took, time.Since(start))
			}
			slices.Sort(took)
			b.ReportMetric(took[0].Seconds()*1000, "best-ms")
			b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(took[len(took)-1].Seconds()*1000, "worst-ms")
		})
	}
}
