package config_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"

	"example.com/orchestrator/core/config"
)

func manyJobs(n int) string {
	var b strings.Builder
	b.WriteString("[defaults]\nenv = { A = '1', B = '2' }\n")
	for i := range n {
		fmt.Fprintf(&b, "[jobs.job-%d]\nschedule = \"%d %d * * *\"\ncommand = \"backup --part %[1]d\"\ntimeout = \"10m\"\n\n", i, i%60, i/60%24)
	}
	return b.String()
}

// retained is the memory that a loaded file keeps alive.
func retained(t testing.TB, text func() string) int64 {
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	before := heap()
	f, err := config.Parse("testdata/full.toml", text(), config.Options{Actions: actions})
	if err != nil {
		t.Fatal(err)
	}
	after := heap()
	runtime.KeepAlive(f)
	return after - before
}

func TestTheTextIsFreed(t *testing.T) {
	const padding = 2 << 20
	everyKind := sample(t) + "hosts = ['x']\n[plugins.p]\ncommand = ['p']\nenv.A = 'b'\n[notify.p]\nplugin = 'p.send'\n[fleet]\ndatabase = 'x'\n" +
		"[jobs.z]\ncommand = 'z'\nfollows = 'bump'\nshell = 'sh'\ninbox = '/in'\nping = 'http://x'\n#"
	if kept := retained(t, func() string { return everyKind + strings.Repeat("x", padding) }); kept > padding/2 {
		t.Errorf("%d bytes are kept", kept)
	}
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{10, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			text := manyJobs(n)
			for b.Loop() {
				if _, err := config.Parse(config.Name, text, config.Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(retained(b, func() string { return manyJobs(n) }))/float64(n), "kept-B/job")
		})
	}
}

func BenchmarkSnapshot(b *testing.B) {
	j := load(b, commandJob).Jobs[0]
	for b.Loop() {
		config.Snapshot(j)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add(agentJob + "allow = ['Bash(git diff*)']\nwindow = '1:00-2:00'\nschedule = '30 1 * * *'\n[plugins.p]\ncommand = 'p'\n[notify.n]\nplugin = 'p'")
	f.Add("[defaults]\ncommand = \"C:\\temp\"\njobs = { a = {}, b.follows = 'a' }\n[[x]]\n“")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := config.Parse("testdata/full.toml", text, explain)
		if err != nil {
			for _, p := range problems(t, err) {
				if p.Message == "" || p.Line < 0 || p.Line > 1+strings.Count(text, "\n") {
					t.Fatalf("%#v", p)
				}
			}
			return
		}
		_ = file.Warnings()
		file.Ceiling(time.Unix(2e9, 0))
		for _, j := range file.Jobs {
			if (j.Agent == nil) == j.Command.IsZero() || j.Dir == "" || j.Agent != nil && j.Agent.Prompt == "" && j.Inbox == "" {
				t.Fatalf("an incomplete job was loaded: %+v", j)
			}
			for _, s := range file.Settings(j) {
				if _, err := toml.Decode(s.Key+" = "+s.Value, new(any)); err != nil && s.Unset == "" {
					t.Fatalf("%s = %s is not TOML: %v", s.Key, s.Value, err)
				}
			}
		}
	})
}
