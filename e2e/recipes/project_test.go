package recipes

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/core/process"
	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
	"example.com/orchestrator/plugins/git/forgetest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// project is a user who has added a recipe in the clone of a repository.
type project struct {
	*rig.Rig
	api         *scripted.Server
	remote, bin string
}

func newProject(t *testing.T, recipe string, steps ...scripted.Step) *project {
	t.Parallel()
	claude := claudetest.Real(t)
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins for npm, gh and restic are shell scripts")
	}
	p := &project{Rig: rig.New(t, ""), api: claudetest.API(t, steps...), remote: filepath.Join(t.TempDir(), "acme", "app.git"), bin: t.TempDir()}
	if err := os.Symlink(claude, filepath.Join(p.bin, "claude")); err != nil {
		t.Fatal(err)
	}
	p.Setenv("ANTHROPIC_BASE_URL="+p.api.URL, "PATH="+p.bin+":"+process.Getenv(p.Env, "PATH"), "GIT_CONFIG_NOSYSTEM=1")
	p.Git(".", "init", "--bare", "-b", "main", p.remote)
	p.Git(".", "init", "-b", "main")
	p.Git(".", "remote", "add", "origin", p.remote)
	p.Write("package.json", `{"dependencies": {"left": "^1.0.0"}}`+"\n")
	p.Write("app.js", "old()\n")
	p.Git(".", "add", ".")
	p.Git(".", "commit", "-m", "Begin the app")
	p.Git(".", "push", "origin", "main")
	rig.Contains(t, p.OK("init", recipe), "may spend")
	p.OK("check", "--strict")
	return p
}

// program puts a shell script on PATH. $state in it is a folder that lasts between runs.
func (p *project) program(name, script string) {
	if err := os.WriteFile(filepath.Join(p.bin, name), []byte("#!/bin/sh\nstate='"+p.Dir+"'\n"+script+"\n"), 0o700); err != nil {
		p.T.Fatal(err)
	}
}

// forge points the recipe's pull requests at a stand-in, since its remote is a folder.
func (p *project) forge() *forgetest.Server {
	server := forgetest.New(p.T, "github", "acme/app")
	p.Setenv("GH_TOKEN=" + forgetest.Token)
	p.Config(strings.Replace(p.Read("schedules.toml"), "pull_request = true", "pull_request = true, api_url = "+rig.Quote(server.API), 1))
	return server
}

// given checks the first request's tools and input.
func (p *project) given(tools string, parts ...string) {
	p.T.Helper()
	first := p.api.Requests()[0]
	if got := strings.Join(first.ToolNames(), " "); got != tools {
		p.T.Errorf("the agent has the tools %q, want %q", got, tools)
	}
	rig.Contains(p.T, first.Text(), parts...)
}

// idle checks that a job with no work costs nothing.
func (p *project) idle(jobName string) {
	p.T.Helper()
	before := len(p.api.Requests())
	if p.Run(jobName, "skipped: nothing_to_do"); len(p.api.Requests()) != before {
		p.T.Error("the API was called with nothing to do")
	}
}

func write(path, content string) scripted.Step {
	return scripted.Call("Write", map[string]string{"file_path": path, "content": content})
}
