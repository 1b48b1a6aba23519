package main

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
)

// browse starts the user's browser, and does not wait for it.
func browse(link string) error {
	var cmd *exec.Cmd
	switch {
	case os.Getenv("BROWSER") != "":
		cmd = exec.Command(os.Getenv("BROWSER"), link)
	case runtime.GOOS == "windows" && os.Getenv("SSH_CONNECTION") == "":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	case runtime.GOOS == "linux" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		cmd = exec.Command("xdg-open", link)
	default:
		return errors.ErrUnsupported
	}
	cmd.SysProcAttr = apart()
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // The link is printed either way.
	return nil
}
