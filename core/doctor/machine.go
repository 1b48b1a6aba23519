package doctor

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"example.com/orchestrator/core/disk"
	"example.com/orchestrator/core/service"
	"example.com/orchestrator/core/text"
)

// lowSpace is what a few runs' logs and worktrees can take.
const lowSpace = 1 << 30

func (x *exam) disk() {
	const fix = "Free some space, lower retain_size, or move state_dir."
	free, err := disk.FreeSpace(x.Setup.StateDir)
	says := fmt.Sprintf("%s free for %s", humanize.IBytes(uint64(free)), x.Setup.StateDir)
	switch {
	case err != nil:
		x.fail(Warning, "disk", err, "Check that the folder is there and is yours.")
	case free < x.LeastFree:
		x.add(Problem, "disk", fmt.Sprintf("%s, and no agent starts below %s.", says, humanize.IBytes(uint64(x.LeastFree))), fix)
	case free < lowSpace:
		x.add(Warning, "disk", "Only "+says+".", fix)
	default:
		x.ok("disk", "%s", says)
	}
}

func (x *exam) awake(ctx context.Context) {
	if x.File.KeepAwake == "never" {
		x.ok("keep_awake", "never: the machine may sleep during a run")
	} else if err := x.Awake(ctx); err != nil {
		x.add(Warning, "keep_awake", text.Sentence(err), `If this machine sleeps, turn that off in its power settings. If it never does, write keep_awake = "never".`)
	} else {
		x.ok("keep_awake", "The system lets orchestrator keep it awake")
	}
}

// Service checks the service as it is installed. It is for the user's own
// process, whose program and environment are what the service should match.
func Service(ctx context.Context, configPath, stateDir string) (findings []Finding) {
	const subject = "service"
	d, err := service.New(configPath, stateDir)
	var status service.Status
	if err == nil {
		status, err = d.Status(ctx)
	}
	var found []service.Finding
	if err == nil && status.Installed {
		found, err = d.Verify(ctx)
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil
	case err != nil:
		return []Finding{{Warning, subject, text.Sentence(err), "Mend that, then: orchestrator service status"}}
	case !status.Installed:
		return []Finding{{Warning, subject, "It is not installed, so the daemon does not start at logon.", "orchestrator service install"}}
	case len(found) == 0:
		return []Finding{{OK, subject, status.Name + " is installed and running", ""}}
	}
	for _, f := range found {
		level := Problem
		if f.Minor() {
			level = Warning
		}
		findings = append(findings, Finding{level, subject, text.Sentence(errors.New(f.Problem)), f.Fix})
	}
	return findings
}
