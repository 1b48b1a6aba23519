package process

import (
	"os"
	"sync"
)

// Identity names a process so that another which reuses its pid is not mistaken for it.
type Identity struct {
	PID int
	// Start is when it started, in a form that only this package reads.
	Start string
}

var self = sync.OnceValue(func() Identity { return Identity{PID: os.Getpid(), Start: startOf(os.Getpid())} })

// Self is the identity of this process.
func Self() Identity { return self() }

// Alive reports whether the process still runs on this machine.
func (id Identity) Alive() bool { return id.PID > 0 && id.Start != "" && startOf(id.PID) == id.Start }

var cachedBootID = sync.OnceValue(bootID)

// BootID is the same until the machine restarts.
func BootID() string { return cachedBootID() }
