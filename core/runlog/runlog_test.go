package runlog

import (
	"fmt"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
)

func readAll(t *testing.T, dir Dir, kind job.Kind, offset int64, limit int) (all string) {
	t.Helper()
	for decoder := (Decoder{Kind: kind}); ; {
		chunk, err := dir.Read("r", offset, limit)
		if err != nil {
			t.Fatal(err)
		}
		if len(chunk.Data) == 0 {
			return all
		}
		for _, e := range decoder.Decode(chunk) {
			if all += e.Text; e.Kind == job.EntryNote {
				all += "\n"
			}
		}
		offset = chunk.Next()
	}
}

func TestPastTheCapTheHeadAndTailStayAndTheGapIsNamed(t *testing.T) {
	dir := Dir(t.TempDir())
	w := dir.Append("r")
	w.head, w.tail = 12, 8
	for i := range 100 {
		fmt.Fprintf(w, "%03d\n", i)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	const want = "000\n001\n002\n376 B of output were dropped here to keep the log within its cap.\n097\n098\n099\n"
	if got := readAll(t, dir, job.KindCommand, 0, 5); got != want {
		t.Errorf("it reads as %q", got)
	}

	again := dir.Append("r")
	fmt.Fprint(again, "end\n")
	if err := again.Close(); err != nil {
		t.Fatal(err)
	}
	if got := readAll(t, dir, job.KindCommand, -8, 100); got != "099\nend\n" {
		t.Errorf("the end is %q", got)
	}
}

func TestChunksMayEndAnywhere(t *testing.T) {
	for kind, c := range map[job.Kind]struct{ log, want string }{
		job.KindCommand: {"é✓𝄞 x", "é✓𝄞 x"},
		job.KindAgent:   {`half"}` + "\n" + `{"kind":"text","text":"é"}` + "\n" + `{"kind":"text","text":"✓"}` + "\n" + `{"kind":"te`, "é✓"},
	} {
		dir := Dir(t.TempDir())
		w := dir.Append("r")
		fmt.Fprint(w, c.log)
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		for limit := 1; limit < 9; limit++ {
			if got := readAll(t, dir, kind, 0, limit); got != c.want {
				t.Errorf("%s in chunks of %d: %q", kind, limit, got)
			}
		}
	}
}

func TestALogThatCannotBeWrittenBreaksNoPipeButIsReported(t *testing.T) {
	w := Dir(t.TempDir() + "\x00").Append("r")
	if n, err := w.Write([]byte("lost")); n != 4 || err != nil {
		t.Errorf("Write gave %d, %v", n, err)
	}
	if err := w.Close(); err == nil || !strings.Contains(err.Error(), "invalid") {
		t.Errorf("Close gave %v", err)
	}
}
