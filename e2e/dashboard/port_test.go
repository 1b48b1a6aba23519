package dashboard

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"example.com/orchestrator/core/job"
	"example.com/orchestrator/e2e/rig"
)

// call takes headers as name and value in turn.
func call(t *testing.T, method, url, body string, want int, headers ...string) string {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != want {
		t.Fatalf("%s %s: %s, want %d: %s %v", method, url, response.Status, want, answer, err)
	}
	return string(answer)
}

func address(output string) string {
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(output)
}

func TestAScriptSendsWorkOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[web]\nlisten = 0\n[jobs.echo]\ncommand = "+rig.Act("cat"))
	daemon := r.Serve()
	url, token := address(daemon.Output()), strings.TrimSpace(r.OK("ui", "--token"))
	bearer := []string{"Authorization", "Bearer " + token}
	call(t, "GET", url+"/healthz", "", 200)
	call(t, "POST", url+"/api/v1/jobs/echo/submit", "hello", 401)
	call(t, "POST", url+"/api/v1/jobs/echo/run", "would be lost", 400, bearer...)

	var run job.Run
	for range 2 {
		answer := call(t, "POST", url+"/api/v1/jobs/echo/submit", "hello", 200, append(bearer, "Idempotency-Key", "one")...)
		if err := json.Unmarshal([]byte(answer), &run); err != nil {
			t.Fatal(err)
		}
	}
	rig.Contains(t, call(t, "GET", url+"/api/v1/runs/"+run.ID+"?wait_ms=60000", "", 200, bearer...), `"status":"succeeded"`, "hello")
	if runs := r.History("echo"); len(runs) != 1 {
		t.Errorf("one key made %d runs", len(runs))
	}
	r.Until("the verdict is counted", func() bool {
		return strings.Contains(call(t, "GET", url+"/metrics", "", 200, bearer...), `orchestrator_runs_total{name="echo",status="succeeded"} 1`)
	})
	if link := r.OK("ui"); address(link) != url || strings.Contains(link+daemon.Output(), token) || strings.Contains(daemon.Output(), "code=") {
		t.Errorf("the link is %s, and the log:\n%s", link, daemon.Output())
	}
}

func TestATakenPortStopsNoJob(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = taken.Close() })
	const finding = "The port of [web] listen is not open"
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	r := rig.New(t, "[web]\nlisten = "+port+"\n[jobs.boot]\nschedule = \"@every 1s\"\ncommand = "+rig.Act("print up"))
	daemon := r.Serve()
	r.Await("boot", "succeeded")
	bearer := []string{"Authorization", "Bearer " + strings.TrimSpace(r.OK("ui", "--token"))}
	for _, said := range []string{daemon.Output(), r.Do("status").Stdout, call(t, "GET", address(r.OK("ui"))+"/", "", 200, bearer...)} {
		rig.Contains(t, said, finding, port)
	}
	rig.Contains(t, r.Do("ui", "--port", port).Stderr, "choose another port")

	_ = taken.Close() // The daemon's log shows that it worked.
	url := "http://" + taken.Addr().String()
	daemon.AwaitOutput("are at " + url)
	if status := call(t, "GET", url+"/api/v1/status", "", 200, bearer...); strings.Contains(status, finding) {
		t.Errorf("the port is open, and yet: %s", status)
	}
}

func TestReadOnlyUntilTheDaemonStarts(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "[jobs.echo]\ncommand = "+rig.Act("print said"))
	r.Run("echo", "succeeded")
	ui := r.Start("ui")
	ui.AwaitOutput("read-only")
	url, bearer := address(ui.Output()), []string{"Authorization", "Bearer " + strings.TrimSpace(r.OK("ui", "--token"))}
	rig.Contains(t, call(t, "GET", url+"/runs/echo", "", 200, bearer...), "said", "Daemon down")
	call(t, "POST", url+"/api/v1/pause", "", 403, bearer...)
	call(t, "GET", url+"/healthz", "", 503)

	r.Serve()
	if code := ui.Wait(); code != 0 {
		t.Fatalf("ui exits with %d", code)
	}
	_, later, _ := strings.Cut(ui.Output(), "The daemon has started")
	call(t, "POST", address(later)+"/api/v1/pause", "", 200, bearer...)
}

func TestTheBrowserIsGivenACodeThatWorksOnce(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for the browser is a shell script")
	}
	r := rig.New(t, "[jobs.echo]\ncommand = \"echo\"")
	script := r.Write("browser", "#!/bin/sh\nprintf %s \"$1\" > opened\n")
	if err := os.Chmod(script, 0o700); err != nil {
		t.Fatal(err)
	}
	r.Setenv("BROWSER=" + script)
	r.Serve()
	printed := r.OK("ui")
	url, code, _ := strings.Cut(r.AwaitFile("opened"), "/#code=")
	if strings.Contains(printed+r.OK("ui", "--token"), code) {
		t.Errorf("the browser's arguments have the printed code or the token")
	}
	call(t, "GET", url+"/api/v1/status", "", 200, "Orchestrator-Session", call(t, "POST", url+"/session", code, 200))
	call(t, "POST", url+"/session", code, 401)
}
