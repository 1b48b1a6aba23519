//go:build linux

package faults_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func onSmallDisk(t *testing.T) *world {
	w := newWorld(t, true)
	if !w.small {
		t.Skip("this system does not let the test mount a small disk of its own")
	}
	return w
}

func TestTheReserveTakesFilesOfAnySizeOnAFullDisk(t *testing.T) {
	apart(t, func(t *testing.T) {
		w := onSmallDisk(t)
		reserve := disk.Reserve(w.state)
		rig.Must(t, reserve.Fill())
		for _, size := range []int{10, 64 << 10, 1 << 20} {
			free, name, content := w.fill(false), fmt.Sprint(size), strings.Repeat("x", size)
			if disk.WriteFile(filepath.Join(w.state, name), []byte(content)) == nil {
				t.Fatal("the disk is not full")
			}
			rig.Must(t, reserve.WriteFile(name, []byte(content)))
			if kept, _ := os.ReadFile(filepath.Join(w.state, name)); string(kept) != content {
				t.Errorf("of %d bytes it kept %d", size, len(kept))
			}
			free()
		}
		rig.Must(t, reserve.Fill())
		if files, _ := os.ReadDir(w.state); len(files) != 64+3 {
			t.Errorf("filled again, it has %d files", len(files))
		}
	})
}

func TestAFullDiskStopsPaidWorkAndLosesNoRecord(t *testing.T) {
	apart(t, func(t *testing.T) {
		w := onSmallDisk(t)
		const commands = 20
		wait := "touch started-$ORCHESTRATOR_JOB; until [ -e go ]; do sleep 0.1; done; echo result of $ORCHESTRATOR_JOB"
		file := w.header() + "[defaults]\ndir = '.'\n[jobs.agent]\nprompt = 'Go.'\n" +
			"[jobs.paid]\nprompt = 'Go.'\nschedule = '@reboot'\nafter = [{ command = '" + wait + "' }]\n"
		for n := range commands {
			file += fmt.Sprintf("[jobs.c%d]\nschedule = '@reboot'\ncommand = '%s'\n", n, wait)
		}
		w.Config(file)
		cli := w.StandIn(claudetest.Recorded("answer"))
		w.serve()
		w.Until("all have started", func() bool {
			started, _ := filepath.Glob(w.Path("started-*"))
			return len(started) == commands+1
		})

		// Nearly full: there is room to say why not.
		nearly := filepath.Join(w.Home, "nearly")
		rig.Must(t, os.WriteFile(nearly, make([]byte, 140<<20), 0o600))
		rig.Contains(t, w.Run("agent", "failed: start_failed").Message, "less than 64 MiB free")

		// Full, with the runs' verdicts still to come, and it stays so until the daemon has stopped.
		free := w.fill(true)
		if res := w.Do("run", "agent"); res.Code == 0 || !strings.Contains(res.Stderr, "disk") {
			t.Errorf("an agent on a full disk: %s", res)
		}
		w.Write("go", "")
		// The database may win a freed block now and then, and so take a verdict.
		ended := regexp.MustCompile(`(?:Cannot record the verdict|msg=succeeded).* run=(\w+)`)
		w.Until("all have ended", func() bool {
			runs := map[string]bool{}
			for _, match := range ended.FindAllStringSubmatch(w.daemon.output(), -1) {
				runs[match[1]] = true
			}
			return len(runs) == commands+1
		})
		rig.Contains(t, w.daemon.output(), "Cannot record the verdict")
		w.stop()
		free()
		free = w.fill(false)
		rig.Contains(t, w.OK("history"), "agent")
		free()

		rig.Must(t, os.Remove(nearly))
		w.serve()
		succeeded := 0
		for _, r := range w.History("") {
			if r.Status == job.Succeeded && (r.Result == "result of "+r.Job+"\n" || r.Job == "paid" && r.Cost == 2*cheapPrice) {
				succeeded++
			} else if r.Job != "agent" {
				t.Errorf("%s is %s with result %q and cost %d: %s", r.Job, r.Label(), r.Result, r.Cost, r.Message)
			}
		}
		if starts := len(claudetest.Starts(cli)); succeeded != commands+1 || starts != 1 {
			t.Errorf("%d verdicts were kept, and the CLI started %d times", succeeded, starts)
		}
		w.Run("agent", "succeeded")
		w.stop()
		w.checkDatabase()
		w.checkLogs()
	})
}
