package awake

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/godbus/dbus/v5"
)

// inhibit takes a logind inhibitor, which lasts while its descriptor is open.
// Go receives descriptors close-on-exec, so no job can inherit it.
func inhibit(ctx context.Context) (func(), error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return nil, fmt.Errorf("logind is out of reach: %w", err)
	}
	defer func() { _ = bus.Close() }()
	logind := bus.Object("org.freedesktop.login1", "/org/freedesktop/login1")
	// "sleep" also stops a desktop's own timer, but the usual policy refuses it
	// to a user who is not logged in. "idle" is enough when there is no desktop.
	for _, what := range []string{"sleep", "idle"} {
		var fd dbus.UnixFD
		err = logind.CallWithContext(ctx, "org.freedesktop.login1.Manager.Inhibit", 0,
			what, "orchestrator", "Running scheduled jobs", "block").Store(&fd)
		if err == nil {
			held := os.NewFile(uintptr(fd), "inhibitor")
			return func() { held.Close() }, nil
		}
	}
	return nil, fmt.Errorf("logind gave no inhibitor: %w", err)
}
