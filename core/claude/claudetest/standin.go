package claudetest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// Version is the version of the real CLI that the tapes were recorded from.
const Version = "2.1.328"

const tapesFile = "tapes.json"

// The stand-in is the test binary under the name claude, with tapes beside it.
// It is known by that, since an agent's environment holds only what its job allows.
func init() {
	dir, name := filepath.Split(os.Args[0])
	if strings.TrimSuffix(name, ".exe") != "claude" {
		return
	}
	data, err := os.ReadFile(filepath.Join(dir, tapesFile))
	if err != nil {
		return
	}
	if slices.Contains(os.Args, "--version") {
		fmt.Println(Version, "(Claude Code)")
		os.Exit(0)
	}
	var tapes []Tape
	must(json.Unmarshal(data, &tapes))
	for n := 0; ; n++ {
		// Making the file claims the number, also among starts at the same time.
		record, err := os.OpenFile(startFile(dir, n), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if !os.IsExist(err) {
			must(err)
			os.Exit(play(tapes[min(n, len(tapes)-1)], record))
		}
	}
}

// StandIn returns the path of a program to use in the CLI's place. Its first
// start plays the first tape, and so on; the last repeats. It waits at hooks,
// answers control requests and obeys an interrupt, but calls no API and runs no tool.
func StandIn(t testing.TB, first Tape, more ...Tape) string {
	t.Helper()
	dir := t.TempDir()
	tapes, _ := json.Marshal(append([]Tape{first}, more...))
	Write(t, dir, tapesFile, string(tapes))
	path := filepath.Join(dir, "claude")
	self, err := os.Executable()
	if err == nil && runtime.GOOS == "windows" {
		var program []byte
		path += ".exe"
		if program, err = os.ReadFile(self); err == nil {
			err = os.WriteFile(path, program, 0o700)
		}
	} else if err == nil {
		err = os.Symlink(self, path)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Start is how a stand-in was once started.
type Start struct {
	Args, Env []string
	Dir       string
	// Message is the text that it was sent, if it has been.
	Message string
}

// Flag is the value of --name=value, or "".
func (s Start) Flag(name string) string {
	for _, arg := range s.Args {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// Starts lists the starts of the stand-in at path so far.
func Starts(path string) []Start {
	var starts []Start
	for n := 0; ; n++ {
		data, err := os.ReadFile(startFile(filepath.Dir(path), n))
		if err != nil {
			return starts
		}
		var s Start
		for line := range strings.Lines(string(data)) {
			_ = json.Unmarshal([]byte(line), &s) // The last line may be half written.
		}
		starts = append(starts, s)
	}
}

func startFile(dir string, n int) string { return filepath.Join(dir, fmt.Sprintf("start-%d.jsonl", n)) }

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "stand-in:", err)
		os.Exit(70)
	}
}
