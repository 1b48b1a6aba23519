// Package dashboard drives the dashboard with Chromium, and its port as a script would.
package dashboard

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/orchestrator/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type browser struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("ORCHESTRATOR_TEST_CHROMIUM"), "chromium", "google-chrome", "chromium-browser"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" && os.Getenv("ORCHESTRATOR_TEST_ALL") == "1" {
		t.Fatal("Chromium must be on PATH or in ORCHESTRATOR_TEST_CHROMIUM")
	}
	t.Skip("put chromium on PATH, or name it in ORCHESTRATOR_TEST_CHROMIUM, to run this test")
	return ""
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	ctx, stop = context.WithTimeout(ctx, 4*time.Minute)
	t.Cleanup(stop)
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// open loads a page afresh, even if only its fragment is new.
func (b *browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func (b *browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// see waits until a visible element has some text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	query := fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility({visibilityProperty: true})).map(e => e.innerText)`, selector)
	for start := time.Now(); !strings.Contains(b.eval(query), text); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			b.t.Fatalf("%s never shows %q; the page says:\n%s", selector, text, b.eval("document.documentElement.innerText"))
		}
	}
}

// click waits for a control and presses it.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}
