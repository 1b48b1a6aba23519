package dashboard

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/orchestrator/core/scripted"
	"example.com/orchestrator/core/web"
	"example.com/orchestrator/e2e/rig"
)

func TestWatchCancelAndResumeAnAgent(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	var fetched atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer elsewhere.Close()
	hostile := fmt.Sprintf("<script>window.taken=1</script>\n\n<img src=%[1]s/a onerror=window.taken=1>\n\n![b](%[1]s/b) [c](javascript:window.taken=1) \x1b[31mred\u202e", elsewhere.URL)

	r := rig.New(t, "[jobs.review]\ndir = \"work\"\nprompt = \"Review the notes.\"\nmodel = \"haiku\"\nallow_denials = true\n")
	read := scripted.Call("Read", map[string]string{"file_path": r.Write("work/notes.txt", hostile)})
	outside := scripted.Call("Read", map[string]string{"file_path": r.Write("private.txt", "no")})
	second, third := scripted.NewHold(), scripted.NewHold()
	outside.Hold = second
	api := r.Real(scripted.Together(scripted.Say("I will read the notes."), read).Using(20_000, 100), outside, scripted.Step{Hold: third})
	r.Serve()

	b.open(strings.TrimSpace(r.OK("ui")))
	b.click("#job-review .name", "review")
	b.click("#start", "Run now")
	b.see("#turns", "I will read the notes.")
	b.see("#verdict", "running")
	b.see(".spent", "$0.0")
	b.click(".turn.tool summary", "notes.txt")
	b.see(".turn.tool pre", "<script>window.taken=1</script>")

	second.Release()
	b.see(".turn.denied", "denied")
	b.see(".turn.tool pre", "<script>") // The fold stayed open while the page changed.
	<-third.Reached()
	b.click("#cancel", "Cancel")
	b.see("#verdict", "canceled")
	canceled := r.Await("review", "canceled")

	api.Script(scripted.Say("## All done\n\n" + hostile))
	b.do(chromedp.SendKeys(chromedp.CSS("#message"), "Finish, please."))
	b.click("#resume button", "Resume")
	b.see("#verdict", "succeeded")
	b.see("#answer .prose h2", "All done")
	b.see("#answer", "<script>window.taken=1</script>")
	b.see("#details", canceled.ID)
	requests := api.Requests()
	rig.Contains(t, requests[len(requests)-1].Text(), "I will read the notes.", "Finish, please.")
	if got := b.eval(`[window.taken, document.querySelectorAll("main img, main script, a[href^=javascript]").length, /[\x1b\u202e]|\[31m/.test(document.body.textContent)]`); got != ",0,false" || fetched.Load() != 0 {
		t.Errorf("hostile output had an effect: %s, and %d requests", got, fetched.Load())
	}
}

func TestSigningInAndGettingAround(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	r := rig.New(t, "[jobs.backup]\ncommand = "+rig.Act("print <b>"+strings.Repeat("saved", 80), "exit 3")+"\n[jobs.other]\ncommand = "+rig.Act("print ok"))
	daemon := r.Serve()
	r.Run("backup", "failed: exit_code")
	invitation, _ := rig.JSON[web.Invitation](r, "ui")

	b.open(invitation.URL + "/jobs/backup")
	b.see("h1", "Sign in")
	if page := b.eval("document.documentElement.outerHTML"); strings.Contains(page, "backup") {
		t.Errorf("a stranger sees:\n%s", page)
	}
	b.open(invitation.Link)
	b.see("h1", "1 thing needs you")
	if got := b.eval("location.href + document.cookie"); got != invitation.URL+"/" {
		t.Errorf("the address and the cookies are %q", got)
	}

	b.do(chromedp.KeyEvent("/"), chromedp.KeyEvent(kb.Backspace+"oth")) // chromedp types the slash even though the page took the key.
	b.see("#jobs li:only-child", "other")
	b.eval("document.activeElement.blur()")
	b.do(chromedp.KeyEvent("j"), chromedp.KeyEvent(kb.Enter))
	b.see("#output", "<b>saved")
	b.do(chromedp.EmulateViewport(360, 700))
	for _, path := range []string{"/runs/backup", "/runs", "/", "/jobs/backup"} {
		b.open(invitation.URL + path)
		b.see("header", "Serving")
		if width := b.eval("document.documentElement.scrollWidth <= innerWidth"); width != "true" {
			t.Errorf("%s is wider than a phone", path)
		}
	}
	b.click("#pause", "Pause")
	b.see("#held", "paused by hand")
	b.click("#pause", "Unpause")
	b.see("#pause", "Pause")

	b.click("footer button", "Sign out")
	b.see("h1", "Sign in")
	b.open(invitation.Link)
	b.see(".toast", "works once")
	b.do(chromedp.SendKeys(chromedp.CSS("#token"), strings.TrimSpace(r.OK("ui", "--token"))+kb.Enter))
	b.see("h1", "1 thing needs you")

	r.OK("stop")
	daemon.Wait()
	b.see(".toast", "out of date")
}
