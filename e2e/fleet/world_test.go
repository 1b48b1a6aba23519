//go:build linux

// Package fleet_test runs fleets of real daemons against a real PostgreSQL.
package fleet_test

import (
	"flag"
	"strings"
	"syscall"
	"testing"

	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) {
	// The slow tests mostly wait for a lease to run out, and should do so beside the others.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	rig.Main(m)
}

const fleetTable = "\n[fleet]\ndatabase = { secret = \"database\" }\n"

// machine has a home, a copy of the file and a network of its own.
type machine struct {
	*rig.Rig
	network *fleettest.Proxy
	daemon  *rig.Background
}

func newMachine(t *testing.T, db *fleettest.Server, config string) *machine {
	t.Helper()
	m := &machine{Rig: rig.New(t, config+fleetTable), network: db.Proxy(t)}
	if res := m.Feed(m.network.URL+"\n", "secret", "set", "database"); res.Code != 0 {
		t.Fatal(res)
	}
	return m
}

func (m *machine) up(args ...string) *machine {
	m.T.Helper()
	m.daemon = m.Start(args...)
	m.daemon.AwaitOutput("Serving ")
	return m
}

func (m *machine) signal(s syscall.Signal) {
	if err := m.daemon.Process().Signal(s); err != nil {
		m.T.Fatal(err)
	}
}

func (m *machine) name() string {
	for _, n := range m.Status().Fleet {
		if n.Here {
			return n.Machine
		}
	}
	return ""
}

func (m *machine) show(ref string) *job.Run {
	m.T.Helper()
	run, _ := rig.JSON[*job.Run](m.Rig, "show", ref)
	return run
}

func (m *machine) submit(jobName string) {
	m.T.Helper()
	if res := m.Feed("task", "submit", jobName); res.Code != 0 {
		m.T.Fatal(res)
	}
}

func (m *machine) awaitStatus(text string, present bool) {
	m.T.Helper()
	m.Until("status has, or loses, "+text, func() bool { return strings.Contains(m.OK("status"), text) == present })
}
