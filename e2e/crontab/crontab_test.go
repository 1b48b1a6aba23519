package crontab

import (
	"os"
	"os/user"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const table = "MAILTO=me@example.com\nGREETING=hello\n# Nightly\n0 2 * * * cat > \"$GREETING.txt\"%first%second\n"

func TestEveryWayInGivesTheSameJobs(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	piped := r.Feed(table, "import", "crontab")
	rig.Contains(t, piped.Stdout, "# Nightly", `schedule = "0 2 * * *"`, `timeout = "none"`)
	if rig.Contains(t, piped.Stderr, "line 1: ", "MAILTO"); piped.Code != 0 {
		t.Fatal(piped)
	}
	saved := r.Write("saved", "\uFEFF"+strings.ReplaceAll(table, "\n", "\r\n"))
	if r.Do("import", "crontab", saved) != piped || r.Feed(table, "import", "crontab", "-") != piped {
		t.Error("a file or - gives other jobs than a pipe")
	}
	if got, _ := rig.JSON[struct{ TOML string }](r, "import", "crontab", saved); got.TOML != piped.Stdout {
		t.Errorf("--json has %q", got.TOML)
	}
	if runtime.GOOS == "windows" {
		return
	}
	r.Config(piped.Stdout)
	r.OK("check", "--strict")
	r.Run("cat", "succeeded")
	if got, _ := os.ReadFile(r.Home + "/hello.txt"); string(got) != "first\nsecond\n" {
		t.Errorf("the job wrote %q in the home folder", got)
	}
}

func TestWithNothingPipedItAsksCrontab(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no cron")
	}
	r := rig.New(t, "")
	r.Setenv("PATH=" + r.Dir)
	for _, c := range []struct {
		script, want string
		code         int
	}{
		{"", "no crontab program", 2},
		{"echo no crontab for you >&2; exit 1", "no crontab for you", 2},
		{`[ "$1" = -l ] && echo '@reboot /opt/start'`, "[jobs.start]", 0},
	} {
		if c.script != "" {
			if err := os.Chmod(r.Write("crontab", "#!/bin/sh\n"+c.script+"\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		cmd := r.Command(t.Context(), "import", "crontab")
		out, _ := cmd.CombinedOutput()
		if rig.Contains(t, string(out), c.want); cmd.ProcessState.ExitCode() != c.code {
			t.Errorf("%q: %s", c.script, cmd.ProcessState)
		}
	}
}

func TestSystemKeepsOnlyThisUsersLines(t *testing.T) {
	t.Parallel()
	me, err := user.Current()
	if err != nil || runtime.GOOS == "windows" {
		t.Skip("this user has no name that a crontab could hold")
	}
	r := rig.New(t, "")
	const theirs = "0 1 * * * someone-else /opt/theirs\n"
	res := r.Feed(theirs+"0 2 * * * "+me.Username+" /opt/mine\n", "import", "crontab", "--system")
	if rig.Contains(t, res.Stderr, "line 1: ", "someone-else"); !strings.Contains(res.Stdout, "[jobs.mine]") || strings.Contains(res.Stdout, "[jobs.theirs]") {
		t.Error(res)
	}
	res = r.Feed(theirs, "import", "crontab", "--system")
	if rig.Contains(t, res.Stderr, "line 1: ", "someone-else", "no job to import"); res.Code != 2 || res.Stdout != "" {
		t.Error(res)
	}
}

func TestBadInputPrintsNoJobs(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "")
	for want, res := range map[string]rig.Result{
		"absent":           r.Do("import", "crontab", "absent"),
		"limit":            r.Feed(strings.Repeat("# filler\n", 1<<17), "import", "crontab"),
		"no job to import": r.Feed("", "import", "crontab"),
		"import crontab":   r.Do("import"),
	} {
		if rig.Contains(t, res.Stderr, want); res.Code != 2 || res.Stdout != "" {
			t.Error(res)
		}
	}
}
