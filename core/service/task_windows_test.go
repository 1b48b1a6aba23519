package service

import (
	"encoding/xml"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"
)

// What Microsoft's "Task Scheduler Schema" allows, for the elements that we write.
type rule struct {
	children, required string // names, with spaces between; each may appear once
	ordered            bool
	value              string            // a pattern for the text
	attributes         map[string]string // a pattern for each
}

const (
	boolean  = `true|false|1|0`
	duration = `P(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?`
	xmlName  = `[A-Za-z_][\w.-]*`
)

var schema = map[string]rule{
	"Task": {
		children: "RegistrationInfo Triggers Settings Data Principals Actions", required: "Actions",
		attributes: map[string]string{"version": `1\.3`, "xmlns": `http://schemas\.microsoft\.com/windows/2004/02/mit/task`},
	},
	"RegistrationInfo": {children: "URI SecurityDescriptor Source Date Author Version Description Documentation"},
	"Description":      {value: `.*`},
	"Triggers":         {children: "LogonTrigger"},
	"LogonTrigger":     {children: "Enabled StartBoundary EndBoundary Repetition ExecutionTimeLimit UserId Delay", ordered: true},
	"Enabled":          {value: boolean},
	"UserId":           {value: `.+`},
	"Principals":       {children: "Principal", required: "Principal"},
	"Principal": {
		children:   "UserId LogonType GroupId DisplayName RunLevel ProcessTokenSidType RequiredPrivileges",
		attributes: map[string]string{"id": xmlName},
	},
	"LogonType": {value: `S4U|Password|InteractiveToken|InteractiveTokenOrPassword`},
	"RunLevel":  {value: `LeastPrivilege|HighestAvailable`},
	"Settings": {children: `AllowStartOnDemand RestartOnFailure MultipleInstancesPolicy DisallowStartIfOnBatteries
		StopIfGoingOnBatteries AllowHardTerminate StartWhenAvailable NetworkProfileName RunOnlyIfNetworkAvailable WakeToRun
		Enabled Hidden DeleteExpiredTaskAfter IdleSettings NetworkSettings ExecutionTimeLimit Priority RunOnlyIfIdle
		UseUnifiedSchedulingEngine DisallowStartOnRemoteAppSession`},
	"AllowStartOnDemand":         {value: boolean},
	"MultipleInstancesPolicy":    {value: `Parallel|Queue|IgnoreNew|StopExisting`},
	"DisallowStartIfOnBatteries": {value: boolean},
	"StopIfGoingOnBatteries":     {value: boolean},
	"StartWhenAvailable":         {value: boolean},
	"RunOnlyIfNetworkAvailable":  {value: boolean},
	"RunOnlyIfIdle":              {value: boolean},
	"ExecutionTimeLimit":         {value: duration},
	"Priority":                   {value: `\d|10`},
	"IdleSettings":               {children: "Duration WaitTimeout StopOnIdleEnd RestartOnIdle"},
	"StopOnIdleEnd":              {value: boolean},
	"Actions":                    {children: "Exec", required: "Exec", attributes: map[string]string{"Context": xmlName}},
	"Exec":                       {children: "Command Arguments WorkingDirectory", required: "Command"},
	"Command":                    {value: `.{1,260}`},
	"Arguments":                  {value: `.*`},
	"WorkingDirectory":           {value: `.{1,260}`},
}

type node struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []node     `xml:",any"`
}

func (n node) violations() (found []string) {
	name := n.XMLName.Local
	matches := func(pattern, s string) bool { return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(s) }
	r, known := schema[name]
	if !known || !matches(r.value, strings.TrimSpace(n.Text)) {
		found = append(found, name+" has the text "+n.Text)
	}
	for _, a := range n.Attributes {
		if !matches(r.attributes[a.Name.Local], a.Value) {
			found = append(found, name+" has the attribute "+a.Name.Local)
		}
	}
	allowed := strings.Fields(r.children)
	var seen []int
	for _, child := range n.Children {
		i := slices.Index(allowed, child.XMLName.Local)
		if i < 0 || slices.Contains(seen, i) {
			found = append(found, name+" has the child "+child.XMLName.Local)
		}
		seen, found = append(seen, i), append(found, child.violations()...)
	}
	if r.ordered && !slices.IsSorted(seen) || r.required != "" && !slices.Contains(seen, slices.Index(allowed, r.required)) {
		found = append(found, name+" lacks a child or has them out of order")
	}
	return found
}

func TestTheTaskFollowsTheSchema(t *testing.T) {
	violations := func(content string) []string {
		var root node
		must(t, xml.Unmarshal([]byte(content), &root))
		return root.violations()
	}
	content, err := define(t).render()
	must(t, err)
	if found := violations(content); found != nil {
		t.Errorf("%q in:\n%s", found, content)
	}
	contains(t, content, `<Principal id="User">`, `<Actions Context="User">`, `<Task version="1.3" xmlns=`)
	for right, wrong := range map[string]string{
		"PT0S": "0", "Priority>": "Urgency>", `"1.3"`: `"1.2"`, "<LogonTrigger>": "<LogonTrigger><Delay/>", "<Settings>": "<Settings><Priority>4</Priority>",
	} {
		if violations(strings.ReplaceAll(content, right, wrong)) == nil {
			t.Errorf("the check lets %s through", wrong)
		}
	}
}

func TestTheTaskOverridesTheDefaultsThatBite(t *testing.T) {
	d := define(t)
	content, err := d.render()
	must(t, err)
	task, err := parseTask(content)
	must(t, err)
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	must(t, err)
	for path, want := range map[string]string{
		"Settings/ExecutionTimeLimit": "PT0S", "Settings/DisallowStartIfOnBatteries": "false", "Settings/StopIfGoingOnBatteries": "false",
		"Settings/StartWhenAvailable": "true", "Settings/MultipleInstancesPolicy": "IgnoreNew", "Settings/Priority": "4",
		"Settings/IdleSettings/StopOnIdleEnd": "false", "Triggers/LogonTrigger/UserId": user.User.Sid.String(),
		"Principals/Principal/RunLevel": "LeastPrivilege", "Actions/Exec/WorkingDirectory": d.StateDir,
	} {
		if got := task["Task/"+path]; got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestPathsThatTaskSchedulerWouldMisreadAreRefused(t *testing.T) {
	for dir, want := range map[string]string{`C:\%TEMP%`: "variable", filepath.Join(`C:\`, strings.Repeat("n", 240)): "too long"} {
		_, err := Definition{StateDir: dir}.render()
		contains(t, fmt.Sprint(err), want)
	}
}

func TestVerifyReadsTheTaskAsRegistered(t *testing.T) {
	s, d := system(t)
	install(t, d)
	// Task Scheduler leaves out what has its default value, and writes in a code page.
	s.Set("task", strings.NewReplacer(
		"<ExecutionTimeLimit>PT0S</ExecutionTimeLimit>", "", "<RunOnlyIfIdle>false</RunOnlyIfIdle>", "",
		"Batteries>false", "Batteries>true", "Enabled>true", "Enabled>false", launcherFile, "orchestrator.exe", "ë", "\x89",
	).Replace(s.Get("task")))
	found := problems(t, d)
	contains(t, found, "PT72H", "on battery", "unplugged", "disabled", "may show a window")
	if strings.Contains(found, "RunOnlyIfIdle") {
		t.Errorf("a harmless default is reported: %s", found)
	}
	if got := consoleText([]byte("Zo\x89")); strings.ContainsRune(got, '\ufffd') || !strings.HasPrefix(got, "Zo") {
		t.Errorf("a message in the code page reads %q", got)
	}
}
