package claude

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/job"
)

// BenchmarkOverhead takes turns between Run and the CLI alone with the same flags, on a run of one response.
func BenchmarkOverhead(b *testing.B) {
	env := claudetest.Env(b, claudetest.API(b, answer).URL)
	credential, _ := ResolveCredential("", env, nil)
	r := Request{
		CLI: CLI{Path: claudetest.Real(b)}, Agent: &job.Agent{Budget: job.Dollar}, Credential: credential,
		Dir: b.TempDir(), Scratch: b.TempDir(), Env: env, Prompt: "Hello.", Budget: job.Dollar,
	}
	message, _ := json.Marshal(say([]block{{Type: "text", Text: r.Prompt}}))
	var ours, alone []float64
	for b.Loop() {
		began := time.Now()
		if o := Run(b.Context(), pool, r); !o.OK() {
			b.Fatal(o.Message)
		}
		ours = append(ours, time.Since(began).Seconds())

		args, env := Command(r)
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdin = r.Dir, env, bytes.NewReader(append(message, '\n'))
		began = time.Now()
		if _, err := cmd.Output(); err != nil {
			b.Fatal(err)
		}
		alone = append(alone, time.Since(began).Seconds())
	}
	median := func(s []float64) float64 { slices.Sort(s); return s[len(s)/2] }
	b.ReportMetric(1000*median(ours), "ms-ours")
	b.ReportMetric(1000*median(alone), "ms-alone")
	b.ReportMetric(100*(median(ours)/median(alone)-1), "%-overhead")
}
