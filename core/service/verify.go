package service

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// Finding is something wrong with a service as it is installed.
type Finding struct {
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}

// Minor reports whether the service works as it is, and some users want it so.
func (f Finding) Minor() bool { return f.Fix == startLinger }

// Verify checks the service as it is installed. One that is not has no findings.
func (d Definition) Verify(ctx context.Context) ([]Finding, error) {
	m := d.manager()
	if status, err := m.registration(ctx); errors.Is(err, errors.ErrUnsupported) || err == nil && !status.Installed {
		return nil, nil
	}
	status, err := d.Status(ctx)
	if err != nil {
		return nil, err
	}
	var found []Finding
	installed, err := recorded(d.StateDir)
	if err != nil {
		found = append(found, Finding{"the state folder has no record of how the service was installed", reinstall})
	} else {
		found = append(found, compare("program", installed.Executable, d.Executable)...)
		found = append(found, compare("file", installed.Config, d.Config)...)
	}
	if !status.Enabled {
		found = append(found, Finding{"the service is disabled, so it will not start at logon", reinstall})
	}
	if !status.Running {
		found = append(found, Finding{"the service is not running; see " + status.Log, "orchestrator service start"})
	}
	settings, err := m.verify(ctx)
	return append(found, settings...), err
}

func compare(what, installed, ours string) []Finding {
	if _, err := os.Stat(installed); err != nil {
		return []Finding{{fmt.Sprintf("the service's %s %s is gone", what, installed), reinstall}}
	}
	if !sameFile(installed, ours) {
		return []Finding{{fmt.Sprintf("the service's %s is %s, not %s", what, installed, ours), reinstall}}
	}
	return nil
}
