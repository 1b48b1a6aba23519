// Package formats_test keeps the promise that what a release stored opens,
// whole, in every later one. testdata has a state folder of each format, with
// what the binary that wrote it said of it. A recorded folder is never changed.
package formats_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"testing"

	_ "modernc.org/sqlite"

	"example.com/orchestrator/core/claude/claudetest"
	"example.com/orchestrator/e2e/rig"
)

var record = flag.Bool("record", false, "write the state folder of the present format, if there is none yet")

func TestMain(m *testing.M) { rig.Main(m) }

const file = `timezone = "UTC"
state_dir = "state"
retain = "none"

[jobs.counts]
command = "cat"
before = [{ command = 'printf x >> "$ORCHESTRATOR_STATE_FILE"; cat "$ORCHESTRATOR_STATE_FILE"' }]

[jobs.fails]
command = "echo é; echo trouble >&2; exit 3"

[jobs.agent]
dir = "."
prompt = "Look around."

[jobs.paused]
schedule = "0 0 1 1 *"
command = 'test "$KEY" = made-up-value'
env = { KEY = { secret = "key" } }

[notify.nobody]
url = "http://127.0.0.1:1"
on = ["failure"]
jobs = ["fails"]
`

func present(t *testing.T) int {
	migrations, _ := filepath.Glob("../../core/store/migrations/*.sql")
	if len(migrations) == 0 {
		t.Fatal("no migrations were found")
	}
	return len(migrations)
}

// answers is what the binary says of a state folder.
func answers(r *rig.Rig) map[string]any {
	all := map[string]any{}
	for name, args := range map[string][]string{"history": {"history"}, "command log": {"logs", "fails"}, "agent log": {"logs", "agent"}} {
		all[name], _ = rig.JSON[any](r, args...)
	}
	cost, _ := rig.JSON[map[string]any](r, "cost", "--days", "3660")
	all["spend"] = cost["jobs"]
	return all
}

// holds reports whether got has all that want has. It may have further fields.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		for name := range want {
			ok = ok && holds(object[name], want[name])
		}
		return ok
	case []any:
		list, ok := got.([]any)
		for i := range want {
			ok = ok && len(list) == len(want) && holds(list[i], want[i])
		}
		return ok
	}
	return reflect.DeepEqual(got, want)
}

func open(t *testing.T, format int) *rig.Rig {
	r := rig.New(t, file)
	r.Setenv("TZ=UTC")
	rig.Must(t, os.CopyFS(r.Path("state"), os.DirFS(filepath.Join("testdata", strconv.Itoa(format), "state"))))
	return r
}

func TestEveryFormatOpensWhole(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the folders were written on Linux, where secrets and commands differ")
	}
	for format := 1; format <= present(t); format++ {
		t.Run(strconv.Itoa(format), func(t *testing.T) {
			dir := filepath.Join("testdata", strconv.Itoa(format))
			if _, err := os.Stat(dir); err != nil && *record {
				write(t, dir)
			}
			var want any
			recorded, err := os.ReadFile(filepath.Join(dir, "answers.json"))
			rig.Must(t, err)
			rig.Must(t, json.Unmarshal(recorded, &want))
			r := open(t, format)
			if got := answers(r); !holds(got, want) {
				t.Errorf("it now reads:\n%v\nand was recorded as:\n%v", got, want)
			}

			status := r.Status()
			if j := status.Jobs[3]; j.Paused == "" || j.Queued != 1 || len(status.Notifications) != 1 {
				t.Errorf("the pause, the queued task or the notification is lost: %+v, %+v", j, status.Notifications)
			}
			if state := r.Run("counts", "succeeded").Result; state != "xxx" {
				t.Errorf("the step's state gave %q", state)
			}
			r.Run("paused", "succeeded") // It needs the secret.
		})
	}
}

func write(t *testing.T, dir string) {
	r := rig.New(t, file)
	r.Setenv("TZ=UTC")
	r.StandIn(claudetest.Recorded("denied"), claudetest.Recorded("edit"))
	r.Feed("made-up-value", "secret", "set", "key")
	r.Run("counts", "succeeded")
	r.Run("counts", "succeeded")
	r.Run("fails", "failed: exit_code")
	r.Run("agent", "failed: permission_denied")
	r.Run("agent", "succeeded")
	r.OK("pause", "paused")
	r.Feed("a task", "submit", "paused")
	said, err := json.MarshalIndent(answers(r), "", " ")
	rig.Must(t, err)
	for _, passing := range []string{"*.lock", "verdicts/.spare-*"} {
		paths, _ := filepath.Glob(r.Path("state/" + passing))
		for _, path := range paths {
			rig.Must(t, os.Remove(path))
		}
	}
	rig.Must(t, os.CopyFS(filepath.Join(dir, "state"), os.DirFS(r.Path("state"))))
	claudetest.Write(t, dir, "answers.json", string(said)+"\n")
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	r := open(t, present(t))
	path := r.Path("state/history.db")
	db, err := sql.Open("sqlite", path)
	rig.Must(t, err)
	_, err = db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (?, 1)", present(t)+1)
	rig.Must(t, err)
	rig.Must(t, db.Close())
	before, err := os.ReadFile(path)
	rig.Must(t, err)
	for _, args := range [][]string{{"history"}, {"serve"}, {"run", "fails"}} {
		res := r.Do(args...)
		rig.Contains(t, res.Stderr, fmt.Sprint("format ", present(t)+1), "upgrade orchestrator")
		if after, _ := os.ReadFile(path); res.Code == 0 || !bytes.Equal(before, after) {
			t.Errorf("%v: %s", args, res)
		}
	}
}
