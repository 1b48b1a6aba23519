package service

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// A setting is one of Task Scheduler's that can stop or starve a daemon.
type setting struct {
	path     string // under Settings
	want     string
	standard string // what its absence means
	harm     string // of any other value
}

var settings = []setting{
	{"ExecutionTimeLimit", "PT0S", "PT72H", "the daemon is killed when that time is up"},
	{"DisallowStartIfOnBatteries", "false", "true", "it does not start on battery"},
	{"StopIfGoingOnBatteries", "false", "true", "the daemon is killed when the power is unplugged"},
	{"StartWhenAvailable", "true", "false", "a start that was missed is not made up"},
	{"MultipleInstancesPolicy", "IgnoreNew", "IgnoreNew", "a second logon disturbs the running daemon"},
	{"Priority", "4", "7", "jobs do not run at normal priority"},
	{"AllowStartOnDemand", "true", "true", "it cannot be started by hand"},
	{"RunOnlyIfNetworkAvailable", "false", "false", "it does not start without a network"},
	{"RunOnlyIfIdle", "false", "false", "it does not start while the machine is in use"},
	{"IdleSettings/StopOnIdleEnd", "false", "true", "the daemon may be killed when you come back to the machine"},
}

// The trigger names the user because only an administrator may watch everyone's logon.
const taskFormat = `<Task version="1.3" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>Runs the jobs in %[1]s</Description>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger>
      <Enabled>true</Enabled>
      <UserId>%[2]s</UserId>
    </LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="User">
      <UserId>%[2]s</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <Enabled>true</Enabled>
%[3]s  </Settings>
  <Actions Context="User">
    <Exec>
      <Command>"%[4]s"</Command>
      <Arguments>%[5]s</Arguments>
      <WorkingDirectory>%[6]s</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
`

// render leaves out the XML declaration, so that the text stays right in
// whichever Unicode encoding a shell saves it.
func (s scheduler) render() (string, error) {
	for _, path := range []string{s.Config, s.StateDir} {
		if strings.Count(path, "%") > 1 {
			return "", fmt.Errorf("Task Scheduler would read the text between the %% signs in %s as a variable; use a path without them", path)
		}
	}
	launcher := file(s.StateDir, launcherFile)
	if len(utf16.Encode([]rune(`"`+launcher+`"`))) > windows.MAX_PATH {
		return "", errors.New("the state folder's path is too long for Task Scheduler; choose a shorter --state-dir")
	}
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", err
	}
	var elements strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&elements, "    %s\n", element(s.path, s.want))
	}
	args := append(s.serveArgs(), "--supervise", "--log-file", s.logPath(), "--env-file", file(s.StateDir, envFile))
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	return fmt.Sprintf(taskFormat, escape(s.Config), user.User.Sid, elements.String(),
		escape(launcher), escape(windows.ComposeCommandLine(args)), escape(s.StateDir)), nil
}

func element(path, value string) string {
	name, rest, nested := strings.Cut(path, "/")
	if nested {
		value = element(rest, value)
	}
	return fmt.Sprintf("<%[1]s>%[2]s</%[1]s>", name, value)
}

// A task maps the path of each element, such as Task/Settings/Priority, to its text.
type task map[string]string

func parseTask(content string) (task, error) {
	decoder := xml.NewDecoder(strings.NewReader(content))
	// The text is decoded already, whatever its declaration says.
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	t := task{}
	var path []string
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the task that schtasks reports: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
			t[strings.Join(path, "/")] = ""
		case xml.CharData:
			if value := strings.TrimSpace(string(token)); value != "" {
				t[strings.Join(path, "/")] = value
			}
		case xml.EndElement:
			path = path[:len(path)-1]
		}
	}
}

func (t task) has(path string) bool {
	_, found := t[path]
	return found
}

func (t task) startsAtLogon() bool {
	const trigger = "Task/Triggers/LogonTrigger"
	return t.has(trigger) && t[trigger+"/Enabled"] != "false" && t["Task/Settings/Enabled"] != "false"
}

func (t task) findings() (found []Finding) {
	for _, s := range settings {
		if value := cmp.Or(t["Task/Settings/"+s.path], s.standard); value != s.want {
			found = append(found, Finding{fmt.Sprintf("the task's %s is %s, so %s", s.path, value, s.harm), reinstall})
		}
	}
	if !strings.HasSuffix(strings.Trim(t["Task/Actions/Exec/Command"], `"`), launcherFile) {
		found = append(found, Finding{"the task does not start " + launcherFile + ", so it may show a window", reinstall})
	}
	return found
}
