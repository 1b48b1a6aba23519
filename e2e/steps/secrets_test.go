package steps_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"example.com/orchestrator/e2e/rig"
)

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	t.Parallel()
	hook := rig.NewReceiver(t)
	r := rig.New(t, file(`state_dir = "state"
[jobs.j]
command = %s
env = { NAMED = { secret = "named" } }
after = [{ command = %s, on = "failure" }]
[notify.hook]
url = { secret = "hook" }`, rig.Act("env NAMED", "write seen $NAMED", "show found.txt", "need $NAMED"),
		rig.Act(gives(`{"message": "$NAMED", "files": ["found.txt"], "links": [{"url": "https://example.com/$NAMED"}]}`))))
	for name, value := range map[string]string{"named": "\ufeffnamed-value-1\r\n", "other": "other-value-2", "hook": hook.URL} {
		rig.Equal(t, "exit code", r.Feed(value, "secret", "set", name).Code, 0)
	}
	r.Write("found.txt", "password=other-value-2\n")

	run := r.Run("j", "failed: exit_code")
	rig.Equal(t, "what the command got", r.Read("seen"), "named-value-1")
	rig.Equal(t, "result", run.Result, "***\npassword=***\n")
	rig.Equal(t, "events", hook.Kinds(), "failure ")
	everything := fmt.Sprint(*hook.Events()[0].Run, hook.Events(), r.OK("show", "j", "--json"), r.OK("logs", "j"), r.OK("secret", "list"))
	_ = filepath.WalkDir(r.Path("state"), func(path string, entry fs.DirEntry, _ error) error {
		if entry.Name() == "secrets" {
			return fs.SkipDir
		}
		content, _ := os.ReadFile(path)
		everything += string(content)
		return nil
	})
	rig.Lacks(t, everything, "named-value-1", "other-value-2")
}

func TestASecretIsNeverAnArgument(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file("[jobs.j]\ncommand = %s\nenv = { A = { secret = \"token\" } }", rig.Act()))
	for _, args := range [][]string{{"token", "value-3"}, {"token=value-3"}} {
		res := r.Do(append([]string{"secret", "set"}, args...)...)
		rig.Equal(t, "exit code", res.Code, 2)
		rig.Lacks(t, res.String(), "value-3")
	}
	rig.Contains(t, r.Run("j", "failed: start_failed").Remedy, "orchestrator secret set token")
}

func TestADaemonMasksASecretThatIsSetLater(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file("[jobs.j]\ncommand = %s", rig.Act("show found.txt")))
	r.Write("found.txt", "later-value-4")
	r.Serve()
	rig.Equal(t, "before", r.Run("j", "succeeded").Result, "later-value-4")
	r.Feed("later-value-4", "secret", "set", "later")
	rig.Equal(t, "after", r.Run("j", "succeeded").Result, "***")
}

func TestALookUpThatFloodsIsStopped(t *testing.T) {
	t.Parallel()
	r := rig.New(t, file("[jobs.j]\ncommand = %s\nenv = { A = { command = %s } }", rig.Act(), rig.Act("flood 1", "hang")))
	run := r.Run("j", "failed: start_failed")
	rig.Contains(t, run.Message, "env.A", "more than 64 KiB")
}
