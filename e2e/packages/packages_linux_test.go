// Package packages_test uses orchestrator as a stranger gets it: from a
// package, or from a clone. It builds from cold, so it runs only with -release.
package packages_test

import (
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/e2e/rig"
)

var release = flag.Bool("release", false, "build the packages and a fresh clone, and use each")

func TestMain(m *testing.M) { rig.Main(m) }

func do(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestEachWayOfInstallingRunsAnAgentWithTheBundledPlugins(t *testing.T) {
	if !*release {
		t.Skip("run with -release")
	}
	checkout, dir := do(t, ".", "git", "rev-parse", "--show-toplevel"), t.TempDir()
	do(t, dir, "git", "clone", "-q", "file://"+checkout, "clone")
	do(t, dir, "go", "run", "-C", "clone/tools/release", ".", "-targets", "linux/"+runtime.GOARCH, "-out", dir, "1.2.3")
	do(t, dir, "sha256sum", "--check", "--strict", "SHA256SUMS")
	archive := "orchestrator_1.2.3_linux_" + runtime.GOARCH
	do(t, dir, "tar", "-xzf", archive+".tar.gz")
	do(t, dir, "dpkg-deb", "--extract", "orchestrator_1.2.3_"+runtime.GOARCH+".deb", "deb")
	do(t, dir, "go", "build", "-C", "clone", "-o", filepath.Join(dir, "built"), "./cmd/orchestrator")
	if err := os.RemoveAll(filepath.Join(dir, "clone")); err != nil {
		t.Fatal(err)
	}
	rig.Contains(t, do(t, dir, "deb/usr/bin/orchestrator", "--version"), "1.2.3")

	for _, binary := range []string{archive + "/orchestrator", "deb/usr/bin/orchestrator", "built"} {
		t.Run(binary, func(t *testing.T) { review(t, filepath.Join(dir, binary)) })
	}
}

func review(t *testing.T, binary string) {
	delivered := make(chan string, 8)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delivered <- string(body)
	}))
	defer receiver.Close()
	r := rig.New(t, `[jobs.review]
dir = "app"
prompt = "Review these commits."
before = [{ use = "git.diff", ref = "origin/main" }]
[notify.hook]
url = `+rig.Quote(receiver.URL))
	r.Binary = binary
	api := r.Real(scripted.Say("main.c:1 never returns."))
	r.Write("origin/main.c", "int main() { for (;;); }\n")
	do(t, r.Path("origin"), "sh", "-ec", "git init -q -b main; git add .; git -c user.name=Test -c user.email=test@example.com commit -qm Loop")
	do(t, r.Dir, "git", "clone", "-q", "origin", "app")

	r.Run("review", "succeeded")
	rig.Contains(t, string(api.Requests()[0].Body), "for (;;)")
	select {
	case event := <-delivered:
		rig.Contains(t, event, `"report"`, "main.c:1 never returns.")
	default:
		t.Error("run returned without having delivered its report")
	}
	r.Run("review", "skipped: nothing_to_do")
}
