package main

import (
	"github.com/spf13/cobra"
)

func (a *app) workerCommand() *cobra.Command {
	return a.daemonCommand("worker", "Run a fleet's jobs, and leave its schedules to others", &serveOptions{worker: true})
}
