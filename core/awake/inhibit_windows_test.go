package awake

import (
	"runtime"
	"testing"
)

func TestTheThreadNeedsTheSystemUntilTheRelease(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	release, err := inhibit(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if state := setState(continuous | systemRequired); state != continuous|systemRequired {
		t.Errorf("held: state %#x", state)
	}
	release()
	if state := setState(continuous); state != continuous {
		t.Errorf("released: state %#x", state)
	}
}
