package service

import (
	"fmt"
	"strings"
)

const unitFormat = `# Written by "orchestrator service install", which replaces this file.
# Keep changes of your own in a drop-in: systemctl --user edit %[1]s
[Unit]
Description=orchestrator (%[2]s)
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%[3]s
%[4]sSyslogIdentifier=orchestrator
Restart=on-failure
RestartSec=5
# Bad configuration, a lost login and a second daemon need a person.
RestartPreventExitStatus=2 3 4
# SIGTERM goes to the daemon alone, which then stops its runs in good order.
KillMode=mixed
TimeoutStopSec=%.0[5]f
# A job that runs out of memory does not take the others with it.
OOMPolicy=continue
# The daemon's memory holds secrets.
LimitCORE=0

[Install]
WantedBy=default.target
`

func (s systemd) render() (string, error) {
	command := append([]string{s.Executable}, s.serveArgs()...)
	// systemd takes these characters in an argument, but not in a program's name.
	if strings.ContainsAny(s.Executable, `"'\$`) {
		command = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, command...)
	}
	for i, word := range command {
		// Variables are expanded in a command, and not in Environment.
		command[i] = quote(strings.ReplaceAll(word, "$", "$$"))
	}
	var env strings.Builder
	for _, entry := range append([]string{supervisorVariable + "=" + bySystemd}, s.Env...) {
		fmt.Fprintf(&env, "Environment=%s\n", quote(entry))
	}
	return fmt.Sprintf(unitFormat, s.unit(), strings.ReplaceAll(s.Config, "%", "%%"),
		strings.Join(command, " "), env.String(), stopTime.Seconds()), nil
}

// quote makes s one word of a unit file, with no specifier in it.
func quote(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(s) + `"`
}
