package screen_test

import (
	"strings"
	"testing"

	"example.com/orchestrator/cmd/orchestrator/screen"
	"example.com/orchestrator/core/job"
)

func drawn(width int, live bool, draw func(*screen.Screen)) string {
	var out strings.Builder
	draw(&screen.Screen{Writer: &out, Width: width, Live: live})
	return out.String()
}

func TestATableFitsItsScreen(t *testing.T) {
	for width, want := range map[int]string{
		60: "JOB           NOW\nnightly-docs  waiting for an earlier run\nidle\n",
		32: "JOB           NOW\nnightly-docs  waiting for an ea…\nidle\n",
		20: "JOB           NOW\nnightly-docs\n  waiting for an ea…\nidle\n",
		15: "JOB\nnightly-docs\n  waiting for …\nidle\n",
	} {
		got := drawn(width, true, func(s *screen.Screen) {
			s.Table([]string{"JOB", "NOW"}, [][]screen.Cell{screen.Cells("nightly-docs", "waiting for an earlier run"), screen.Cells("idle", "")})
		})
		if got != want {
			t.Errorf("at %d columns:\n%s\nwant:\n%s", width, got, want)
		}
	}
}

func TestARunsPathsAreShownWhole(t *testing.T) {
	dir := strings.Repeat("/folder", 20)
	if got := drawn(40, true, func(s *screen.Screen) { s.Run(&job.Run{Dir: dir}) }); !strings.Contains(got, dir) {
		t.Errorf("the folder was cut:\n%s", got)
	}
}

func TestAProgressMeterGetsALineForEachStateHoweverItIsCut(t *testing.T) {
	const written, want = "\r1%\r50%\r100%\r\ndone\r\n\r\nend", "1%\n50%\n100%\ndone\n\nend\n"
	for cut := range len(written) {
		got := drawn(80, false, func(s *screen.Screen) {
			log := screen.Log{Screen: s}
			log.Entry(job.Entry{Kind: job.EntryOutput, Text: written[:cut]})
			log.Entry(job.Entry{Kind: job.EntryOutput, Text: written[cut:]})
			log.End()
		})
		if got != want {
			t.Errorf("cut at %d: %q", cut, got)
		}
	}
}

func TestAnAgentsTextIsFoldedOnlyOnATerminal(t *testing.T) {
	const said = "one two three four https://example.com/a/long/link five"
	for live, want := range map[bool]string{true: "│ one two three\n  four\n  https://example.com/a/long/link\n  five\n", false: "│ " + said + "\n"} {
		got := drawn(15, live, func(s *screen.Screen) {
			(&screen.Log{Screen: s}).Entry(job.Entry{Kind: job.EntryText, Text: said, Subagent: true})
		})
		if got != want {
			t.Errorf("live %v: %q", live, got)
		}
	}
}
