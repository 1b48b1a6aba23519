//go:build linux

package faults_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/e2e/rig"
)

var buildMutants = flag.Bool("mutants", false, "build the product with each promise broken, and require TestFaults to say so")

// mutants break one promise each, by changing one line.
var mutants = []struct{ promise, file, line, instead string }{
	// A command that exits 0 when it is stopped counts as done.
	{greenIsDone, "core/runner/command.go", "case exit.Stopped != nil:", "case exit.Stopped != nil && exit.Code != 0:"},
	// A run whose daemon died is charged only what had been noted.
	{budgetsHold, "core/budget/budget.go", "return max(r.Cost, reserved), true", "return r.Cost, true"},
	// What a daemon and its keepers left when they died together is not looked for.
	{nothingOutlives, "core/recover.go", "process.Sweep(runIDs)", "process.Sweep(runIDs[:0])"},
	// Slots that pass while no daemon is up get no record.
	{accounted, "core/queue/slots.go", "schedule.Due{Count: due.Count - 1,", "schedule.Due{Count: 0,"},
	// An agent inherits the daemon's environment.
	{onlyItsTable, "core/environ/environ.go", "return s.Allowed", "return s.Inherited"},
}

// Without -mutants it only checks that their lines are still there.
func TestEachPromiseCanBeSeenToBreak(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.promise, func(t *testing.T) {
			path, err := filepath.Abs(filepath.Join("..", "..", m.file))
			rig.Must(t, err)
			source, err := os.ReadFile(path)
			rig.Must(t, err)
			if n := strings.Count(string(source), m.line); n != 1 {
				t.Fatalf("%s has %q %d times; choose another line to break", m.file, m.line, n)
			}
			if !*buildMutants {
				return
			}
			dir := t.TempDir()
			changed := claudetest.Write(t, dir, "changed.go", strings.Replace(string(source), m.line, m.instead, 1))
			overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {path: changed}})
			binary := filepath.Join(dir, "orchestrator")
			build := exec.Command("go", "build", "-overlay", claudetest.Write(t, dir, "overlay.json", string(overlay)), "-o", binary, "../../cmd/orchestrator")
			if output, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, output)
			}
			output, err := runApart(t.Context(), "TestFaults", binary, "-kills=60")
			_, finding, found := strings.Cut(output, "BROKEN: "+m.promise+": ")
			if err == nil || !found {
				t.Fatalf("it went unnoticed:\n%s", output)
			}
			finding, _, _ = strings.Cut(finding, "\n")
			t.Logf("%.200s", finding)
		})
	}
}
