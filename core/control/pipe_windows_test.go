package control

import (
	"testing"

	"golang.org/x/sys/windows"
)

func TestAPipeOfAnotherUserIsRefused(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, "hello")
	conn, err := Dial(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	other, err := windows.CreateWellKnownSid(windows.WinLocalServiceSid)
	if err != nil {
		t.Fatal(err)
	}
	if ownedBy(conn, other) == nil {
		t.Error("our pipe passed as another user's")
	}
}
