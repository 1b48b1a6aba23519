package fleet_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"example.com/orchestrator/core/fleet/fleettest"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/store"
)

func openStore(t *testing.T, url string) *store.Store {
	t.Helper()
	f, err := open(t, url)
	if err != nil {
		t.Fatal(err)
	}
	return f.Store()
}

func charge(tx *store.Tx) error {
	tx.Charge("j", 1)
	return nil
}

func TestACommitSurvivesACrashOfAServerThatDoesNotWaitForItsDisk(t *testing.T) {
	t.Parallel()
	server := fleettest.Start(t)
	openStore(t, server.URL) // Its tables are made while commits still wait.
	server.Exec("ALTER ROLE fleet SET synchronous_commit = off")
	if err := openStore(t, server.URL).Write(charge); err != nil {
		t.Fatal(err)
	}
	server.Crash()
	server.Resume()
	var spent job.Money
	if err := openStore(t, server.URL).Read(t.Context(), func(tx *store.Tx) error { spent = tx.Spent("j", time.Time{}); return nil }); err != nil || spent != 1 {
		t.Errorf("the ledger has %d: %v", spent, err)
	}
}

func TestIdleConnectionsThatFellSilentAreReplaced(t *testing.T) {
	t.Parallel()
	network := fleettest.Start(t).Proxy(t)
	s := openStore(t, network.URL)
	// A connection that was used within a second is not tested.
	time.Sleep(1100 * time.Millisecond)
	network.Forget()
	if err := s.Write(charge); err != nil {
		t.Error(err)
	}
}

func TestNodesThatAreCutOffTogetherDoNotCostTheOthersTheirLeases(t *testing.T) {
	fleettest.Slow(t)
	t.Parallel()
	const lost = 8
	server := fleettest.Start(t)
	network, healthy := server.Proxy(t), openStore(t, server.URL)
	var stores []*store.Store
	for range lost {
		stores = append(stores, openStore(t, network.URL))
	}
	var writers sync.WaitGroup
	defer writers.Wait()
	defer network.Mend()
	// They are cut off while they wait for the lock, which is then granted to each in turn.
	_ = healthy.Write(func(*store.Tx) error {
		for _, s := range stores {
			writers.Go(func() { _ = s.Write(charge) })
		}
		server.Exec(fmt.Sprintf(`DO $$ BEGIN
			FOR i IN 1..300 LOOP
				EXIT WHEN (SELECT count(*) FROM pg_locks WHERE NOT granted) = %d;
				PERFORM pg_sleep(0.01);
			END LOOP; END $$`, lost))
		network.Cut()
		return nil
	})
	// Two tries fit into a lease.
	if healthy.Write(charge) != nil {
		if err := healthy.Write(charge); err != nil {
			t.Error(err)
		}
	}
}
