package servicetest

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"example.com/orchestrator/core/text"
)

var programs = map[string]func(System, []string) error{"schtasks.exe": schtasks}

func schtasks(s System, args []string) error {
	if message := s.Get("broken"); message != "" {
		return errors.New(message)
	}
	if strings.Join(args, " ") == "/Query /FO CSV /NH" {
		fmt.Printf(`"\%s","N/A","Bereit"`+"\r\n", s.Get("name"))
		return nil
	}
	if len(args) < 3 || args[1] != "/TN" {
		return unknown(args)
	}
	if len(args) == 6 && args[0] == "/Create" && args[3] == "/XML" && args[5] == "/F" {
		return s.create(args[2], args[4])
	}
	if args[2] != s.Get("name") {
		// Like the real one, it speaks the user's language.
		return errors.New("FEHLER: Das System kann die angegebene Datei nicht finden.")
	}
	switch args[0] + strings.Join(args[3:], "") {
	case "/Query/XML":
		fmt.Print(s.Get("task"))
	case "/Delete/F":
		s.Set("name", "")
	case "/Run":
		return s.run()
	default:
		return unknown(args)
	}
	return nil
}

func (s System) create(name, path string) error {
	data, err := os.ReadFile(path)
	if err != nil || !bytes.HasPrefix(data, []byte{0xff, 0xfe}) {
		return errors.Join(err, errors.New("the task is not in UTF-16"))
	}
	task, err := text.Decode(data)
	s.Set("task", task)
	s.Set("name", name)
	return err
}

func (s System) run() error {
	var task struct {
		Exec struct{ Command, Arguments, WorkingDirectory string } `xml:"Actions>Exec"`
	}
	_, content, _ := strings.Cut(s.Get("task"), "?>")
	if err := xml.Unmarshal([]byte(content), &task); err != nil {
		return err
	}
	cmd := exec.Command(strings.Trim(task.Exec.Command, `"`))
	// Task Scheduler has no console or handles to pass on, so a console
	// program would be given a window of its own.
	_, _, _ = syscall.NewLazyDLL("kernel32.dll").NewProc("FreeConsole").Call()
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: task.Exec.Command + " " + task.Exec.Arguments, NoInheritHandles: true}
	cmd.Dir = task.Exec.WorkingDirectory
	cmd.Env = append(inherit("SystemRoot", "ComSpec", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"),
		"PATH="+filepath.Join(os.Getenv("SystemRoot"), "system32"))
	if err := cmd.Start(); err != nil {
		return err
	}
	s.Set("pid", strconv.Itoa(cmd.Process.Pid))
	return nil
}
