package rehearse_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/scripted"
)

// cli is the real Claude Code with nothing of orchestrator around it.
type cli struct {
	t *testing.T
	// base holds the folder to work in, which is "app", and the home folder.
	base, dir, home string
	// cue keeps the script from subagents and from the classifier.
	prompt, cue string
	env         []string
	// ordinary runs it as a user other than root.
	ordinary bool

	api    *scripted.Server
	output string
}

func newCLI(t *testing.T) *cli {
	t.Parallel()
	claudetest.Real(t)
	c := &cli{t: t, base: sharedDir(t), prompt: "Go.", cue: "Go."}
	c.dir, c.home = filepath.Dir(c.write("in.txt", "INSIDE")), filepath.Dir(c.write("../home/file", ""))
	c.write("../outside.txt", "OUTSIDE")
	return c
}

// sharedDir is a folder that can be handed to another user, unlike t.TempDir's.
func sharedDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "facts")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// asOrdinaryUser gives up root, if the test has it, since bypassPermissions is not for root.
func asOrdinaryUser(t *testing.T, cmd *exec.Cmd, dir string) {
	const nobody = 65534
	if os.Geteuid() != 0 {
		return
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }); err != nil {
		t.Fatal(err)
	}
}

func (c *cli) path(name string) string { return filepath.Join(c.base, "app", name) }

func (c *cli) write(name, content string) string {
	return claudetest.Write(c.t, filepath.Join(c.base, "app"), name, content)
}

func (c *cli) has(name string) bool {
	_, err := os.Stat(c.path(name))
	return err == nil
}

// run has the model make the calls, and gives for each a + if it went through or a - if not.
// Later flags replace the defaults.
func (c *cli) run(flags []string, calls ...scripted.Step) (marks string) {
	c.t.Helper()
	c.api = claudetest.API(c.t, scripted.Together(calls...).For(c.cue), scripted.Say("Done.").For(c.cue))
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, claudetest.Real(c.t), append([]string{
		"--print", "--output-format=stream-json", "--verbose", "--model=sonnet", "--permission-mode=dontAsk",
	}, flags...)...)
	cmd.Dir, cmd.Stdin, cmd.Env = c.dir, strings.NewReader(c.prompt), append(scripted.Env(c.home, c.api.URL, claudetest.Key), c.env...)
	if c.ordinary {
		asOrdinaryUser(c.t, cmd, c.base)
	}
	output, err := cmd.CombinedOutput()
	if c.output = string(output); cmd.ProcessState == nil || ctx.Err() != nil {
		c.t.Fatalf("claude %q: %v\n%s", flags, err, output)
	}
	for _, r := range c.results() {
		marks += map[bool]string{false: "+", true: "-"}[r.IsError]
	}
	return marks
}

func (c *cli) results() (results []scripted.ToolResult) {
	for _, r := range c.api.Requests() {
		if len(r.ToolResults()) > 0 {
			results = r.ToolResults()
		}
	}
	return results
}

// saw reports whether the model was given the text.
func (c *cli) saw(text string) bool {
	for _, r := range c.api.Requests() {
		if strings.Contains(r.Text(), text) {
			return true
		}
	}
	return false
}

type input = map[string]any

func flags(list ...string) []string     { return list }
func bash(command string) scripted.Step { return scripted.Call("Bash", input{"command": command}) }
func (c *cli) read(name string) scripted.Step {
	return scripted.Call("Read", input{"file_path": c.path(name)})
}

func (c *cli) create(name string) scripted.Step {
	return scripted.Call("Write", input{"file_path": c.path(name), "content": "{}"})
}
