package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	tree "golang.org/x/net/html"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
)

func matches(pattern, content string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(content, -1) {
		found = append(found, html.UnescapeString(m[1]))
	}
	return found
}

// walk follows a link from page to page, and returns what the pattern finds on each.
func (s *site) walk(path, rel, pattern string) (pages [][]string) {
	for next := []string{path}; len(next) > 0 && len(pages) < 100; {
		content := s.get(next[0])
		pages, next = append(pages, matches(pattern, content)), matches(`rel="`+rel+`" href="([^"#]*)`, content)
	}
	return pages
}

func TestOverview(t *testing.T) {
	s := newSite(t, 45, 3000, Options{})
	jobs := slices.Concat(s.walk("/", "next", `<li id="job-([^"]*)"`)...)
	if len(jobs) != 45 || len(slices.Compact(slices.Sorted(slices.Values(jobs)))) != 45 || slices.Index(jobs, "bump-deps") > 15 {
		t.Errorf("the pages list %q", jobs)
	}
	failures := func() (n int) {
		for _, r := range s.history(report.Query{Status: job.Failed, Limit: 1000}) {
			if time.Since(*r.EndedAt) < 24*time.Hour {
				n++
			}
		}
		return n
	}
	// A failure may turn a day old while the page is made.
	failed, page := failures(), s.get("/")
	for now := failures(); now != failed; now = failures() {
		failed, page = now, s.get("/")
	}
	contains(t, page, "things need you", "bump-deps failed: permission_denied", "<code>orchestrator resume ", fmt.Sprintf(">%d failed<", failed), "Subscription, 7-day")
	contains(t, s.get("/?q=BACKUP-2&page=99"), `id="job-backup-2"`)
	contains(t, s.get("/?q=zzz"), "No job has")
}

func TestEmptyHistory(t *testing.T) {
	s := newSite(t, 2, 0, Options{})
	contains(t, s.get("/"), "Nothing spent")
	contains(t, s.get("/runs"), "No runs yet")
	contains(t, s.get("/jobs/review"), "No runs yet", "has not run", "budget_usd")
	must(t, s.engine.Pause("review"))
	contains(t, s.get("/jobs/review"), `<span class="tag">paused</span> in `)
}

func TestHistoryPagesLoseNoRun(t *testing.T) {
	s := newSite(t, 8, 800, Options{})
	var want []string
	for _, r := range s.history(report.Query{Job: "backup", Status: job.Succeeded, Limit: 1000}) {
		want = append(want, r.ID)
	}
	if got := slices.Concat(s.walk("/jobs/backup?status=succeeded", "next", `id="run-(\w+)"`)...); len(want) < 60 || !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBusyLaneKeepsItsFailures(t *testing.T) {
	s := newSite(t, 8, 800, Options{})
	// Each later name is left a share, which leaves this one the least.
	timeline, err := s.engine.Report().Timeline(t.Context(), append([]string{"sync-mirrors"}, make([]string, 60)...))
	must(t, err)
	lane, failures := timeline.Lanes["sync-mirrors"], 0
	for _, r := range s.history(report.Query{Job: "sync-mirrors", Status: job.Failed, Limit: 1000}) {
		if time.Since(*r.EndedAt) < 24*time.Hour-time.Minute {
			contains(t, fmt.Sprint(lane.Runs), r.ID)
			failures++
		}
	}
	if lane.Cut.IsZero() || len(lane.Runs) > 60 {
		t.Errorf("the lane has %d runs with %d failures, and is cut at %v", len(lane.Runs), failures, lane.Cut)
	}
}

func TestLogPagesLoseNoLine(t *testing.T) {
	s := newSite(t, 8, 200, Options{})
	for _, name := range []string{"review", "backup"} {
		var log bytes.Buffer
		var want []string
		for i := range 1000 {
			line := fmt.Sprintf("line-%d-%s", i, strings.Repeat("é", i%300))
			if want = append(want, fmt.Sprint(i)); i == 500 {
				line += strings.Repeat("x", 2*pageBytes)
			}
			must(t, json.NewEncoder(&log).Encode(job.Entry{Kind: job.EntryNote, Text: line}))
		}
		path := "/runs/" + s.add(name, &log, func(*job.Run) {}).ID
		forward, backward := s.walk(path+"?from=0", "next", `line-(\d+)-`), s.walk(path, "prev", `line-(\d+)-`)
		slices.Reverse(backward)
		for _, pages := range [][][]string{forward, backward} {
			if got := slices.Concat(pages...); len(pages) < 4 || !slices.Equal(got, want) {
				t.Errorf("%s: %d pages have %d lines: %v", name, len(pages), len(got), got)
			}
		}
	}
}

func TestLogWithItsMiddleDropped(t *testing.T) {
	s := newSite(t, 8, 200, Options{})
	run := s.add("backup", strings.NewReader("the head\n"), func(*job.Run) {})
	must(t, os.WriteFile(filepath.Join(s.engine.Report().Setup.Logs.Folder(run.ID), "log.9000000"), []byte("the tail\n"), 0o600))
	contains(t, s.get("/runs/"+run.ID), "the tail", "was dropped", "?from=0")
	if got := slices.Concat(s.walk("/runs/"+run.ID+"?from=0", "next", `the (head|tail)\n`)...); !slices.Equal(got, []string{"head", "tail"}) {
		t.Errorf("reading on finds %q", got)
	}
}

func TestUntrustedTextStaysText(t *testing.T) {
	const hostile = "\x1b]0;\x1b[31m\u202e\"'></pre></title></textarea><script>alert(1)</script><img src=//x onerror=alert(1)>\a `<b>` &#x202e;&#27;\n\n" +
		"<div onclick=alert(1)>\n\n[a](javascript:alert(1)) [b](/api/v1/stop) [c](&#106;avascript:x) <data:text/html,x> ![d](http://127.0.0.1/d.png) [e](<http://127.0.0.1/\" onclick=\"x>)"
	s := newSite(t, 8, 200, Options{})
	var log bytes.Buffer
	for _, kind := range []job.EntryKind{job.EntryPrompt, job.EntryText, job.EntryThinking, job.EntryTool, job.EntryResult, job.EntryDenial, job.EntryOutput, job.EntryNote, hostile} {
		must(t, json.NewEncoder(&log).Encode(job.Entry{Kind: kind, Text: hostile, Tool: hostile, Input: hostile}))
	}
	spoil := func(r *job.Run) {
		r.Verdict = job.Verdict{Status: job.Failed, Reason: job.ReasonExitCode, Message: hostile, Remedy: hostile + ":  " + hostile}
		r.Result, r.Task, r.Dir, r.Machine = hostile, hostile, hostile, hostile
		r.Links, r.Files = []job.Link{{Title: hostile, URL: "javascript:alert(1)"}}, []job.File{{Name: diffName, Path: hostile}, {Name: hostile}}
		r.Steps = []job.StepRecord{{Name: hostile, Message: hostile, StartedAt: *r.StartedAt}}
	}
	agent, command := s.add("review", &log, spoil), s.add("backup", strings.NewReader(hostile), spoil)
	kept := s.engine.Report().Setup.Logs.Files(agent.ID)
	must(t, os.MkdirAll(kept, 0o700))
	must(t, os.WriteFile(filepath.Join(kept, diffName), []byte("diff --git a/x b/"+hostile+"\n@@\n+"+hostile), 0o600))

	for _, path := range []string{"/runs/" + agent.ID, "/runs/" + command.ID, "/runs", "/jobs/review", "/?q=%22%3E%3Cscript%3Ealert(1)"} {
		content := s.get(path)
		contains(t, content, "&lt;script&gt;alert(1)", "</html>")
		if strings.ContainsAny(content, "\x1b\a\u202e") {
			t.Errorf("%s has a control character", path)
		}
		page, err := tree.Parse(strings.NewReader(content))
		must(t, err)
		for node := range page.Descendants() {
			attributes := fmt.Sprint(node.Attr)
			if node.Type == tree.ElementNode && (node.Data == "script" || node.Data == "img") && !strings.Contains(attributes, " src /assets/") {
				t.Errorf("%s has <%s %s>", path, node.Data, attributes)
			}
			for _, a := range node.Attr {
				if strings.HasPrefix(a.Key, "on") || a.Key == "style" || a.Key == "href" && !regexp.MustCompile(`^(#\w|/$|/(runs|jobs|assets)|http://127)`).MatchString(a.Val) {
					t.Errorf("%s has <%s %s>", path, node.Data, attributes)
				}
			}
		}
	}
}

func TestMarkdown(t *testing.T) {
	contains(t, string(markdown("# A\n\n**b** `c<` Vec<T> ![d](https://example.com/d.png) https://example.com/e\n\n|f|\n|-:|\n|g|")),
		"<h1>A</h1>", "<strong>b</strong>", "<code>c&lt;</code>", "Vec&lt;T&gt;", ">[image: d]</a>", ">https://example.com/e</a>", `<td align="right">g`)
}

func TestDiff(t *testing.T) {
	d, whole := parseDiff("diff --git a/a b.sql b/a b.sql\nindex 1..2\n--- a/a b.sql\n+++ b/a b.sql\n@@ -1 +1,2 @@\n--- comment\n+++ x\n+y\ndiff --git a/c b/c\nBinary files differ\n")
	if f := d.Files[0]; !whole || len(d.Files) != 2 || f.Name != "a b.sql" || f.Added != 2 || f.Removed != 1 {
		t.Errorf("%d files, the first %s +%d -%d", len(d.Files), f.Name, f.Added, f.Removed)
	}
	if _, whole := parseDiff(strings.Repeat("+\n", diffLines+1)); whole {
		t.Error("a long diff is said to be whole")
	}
}

func TestAKeptPatchShowsOnlyItsFiles(t *testing.T) {
	s := newSite(t, 8, 200, Options{})
	patch := "base-commit: 1234\n\ndiff --git a/logo.png b/logo.png\nGIT binary patch\nliteral 9\n" + strings.Repeat("zcmV\n", diffLines) +
		`diff --git "a/x\"y" "b/x\"y"` + "\n@@ -1 +1 @@\n-one\n+two\n"
	for name, title := range map[string]string{diffName: "<h2>Changes", unpublishedName: "<h2>Unpublished changes"} {
		run := s.add("review", strings.NewReader(""), func(r *job.Run) { r.Files = []job.File{{Name: name}} })
		kept := s.engine.Report().Setup.Logs.Files(run.ID)
		must(t, os.MkdirAll(kept, 0o700))
		must(t, os.WriteFile(filepath.Join(kept, name), []byte(patch), 0o600))
		page := s.get("/runs/" + run.ID)
		contains(t, page, title+" <small>2 files", "A binary file", "+two")
		if got := matches(`<summary><span class="mono">([^<]*)`, page); !slices.Equal(got, []string{"logo.png", `x"y`}) {
			t.Errorf("%s shows the files %q", name, got)
		}
	}
}

func TestMarkdownCannotMultiply(t *testing.T) {
	for _, source := range []string{
		"[a]: http://example.com/" + strings.Repeat("x", 10_000) + "\n\n" + strings.Repeat("[a]\n", 4000),
		strings.Repeat("|a", 3000) + "\n" + strings.Repeat("|-", 3000) + "\n" + strings.Repeat("x\n", 5000),
		strings.Repeat(">", 30_000),
	} {
		if got := string(markdown(source)); !strings.HasPrefix(got, "<pre>") {
			t.Errorf("%.20q became %d bytes", source, len(got))
		}
	}
}
