package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/plugins/sdk"
	"example.com/orchestrator/plugins/sdk/sdktest"
)

func TestSignatureMatchesThePublishedExample(t *testing.T) {
	got, err := sign("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`))
	if got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWebhookGetsTheEventExactlyAndCanVerifyIt(t *testing.T) {
	r := receive(t, accept)
	h := sdktest.New(t, Plugin())
	e := sdk.Event{ID: "e1", JSON: []byte(`{"id": "e1", "run": {"attempts": [], "result": "@all <b>"}}`)}
	for key, secret := range map[string]string{"": "", "plain words\n": "plain words", "whsec_YWJjZA==": "abcd"} {
		before := time.Now().Unix()
		if err := h.Notify("send", sdktest.Options{"url": ownURL, "key": key}, e); err != nil {
			t.Fatal(err)
		}
		got := r.last(t)
		_, password, _ := got.BasicAuth()
		stamp := got.Header.Get("webhook-timestamp")
		if at, _ := strconv.ParseInt(stamp, 10, 64); at < before || got.Header.Get("webhook-id") != "e1" || password != "s3cr3t/a" ||
			got.Method != http.MethodPost || got.Header.Get("Content-Type") != "application/json" || got.body != string(e.JSON) {
			t.Errorf("got %s %v %s", got.Method, got.Header, got.body)
		}
		want := ""
		if key != "" {
			mac := hmac.New(sha256.New, []byte(secret))
			fmt.Fprintf(mac, "e1.%s.%s", stamp, got.body)
			want = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
		}
		if got := got.Header.Get("webhook-signature"); got != want {
			t.Errorf("key %q: the signature is %q, want %q", key, got, want)
		}
	}
	f := failure(t, h.Notify("send", sdktest.Options{"url": ownURL, "key": "whsec_s3cr3t!"}, e))
	if !f.Permanent || len(r.take()) != 0 {
		t.Errorf("a bad key gives %+v", *f)
	}
	if mustDeliver(t, "json+https://a.logic.azure.com/x", e); r.last(t).body != string(e.JSON) {
		t.Error("json+ did not send the JSON")
	}
}

func TestRedirects(t *testing.T) {
	r := receive(t, func(w http.ResponseWriter, req *http.Request) {
		if status, err := strconv.Atoi(req.URL.Query().Get("status")); err == nil {
			http.Redirect(w, req, req.URL.Query().Get("to"), status)
		}
	})
	for _, c := range []struct {
		action, from        string
		status              int
		to                  string
		followed, permanent bool
	}{
		{"send", "https", 307, "/next", true, false},
		{"send", "http", 308, "https://own.test/next", true, false},
		{"send", "https", 301, "/next", false, true},
		{"send", "https", 302, "/next", false, false},
		{"send", "https", 307, "https://other.test/s3cr3t", false, false},
		{"send", "https", 307, "https://own.test:8443/next", false, false},
		{"send", "https", 308, "http://own.test/next", false, true},
		{"ping", "http", 301, "https://own.test/next", true, false},
		{"ping", "https", 302, "https://login.test/", false, false},
	} {
		u := fmt.Sprintf("%s://own.test/?status=%d&to=%s", c.from, c.status, c.to)
		err := sdktest.New(t, Plugin()).Notify(c.action, sdktest.Options{"url": u}, event("x"))
		got := r.take()
		if c.followed && (err != nil || len(got) != 2 || got[1].body != got[0].body || got[1].Method != got[0].Method) ||
			!c.followed && (len(got) != 1 || failure(t, err).Permanent != c.permanent) {
			t.Errorf("%+v: %d requests, %v", c, len(got), err)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	for _, c := range []struct {
		header, body string
		want         time.Duration
	}{
		{"120", "", 2 * time.Minute},
		{"Sat, 02 Jan 2027 03:05:00 GMT", "", 5 * time.Minute},
		{"Sat, 02 Jan 2027 02:00:00 GMT", "", 0},
		{"", `{"retry_after":1.5}`, 1500 * time.Millisecond},
		{"", `{"retry_after_ms":2000}`, 2 * time.Second},
		{"1e99", "", 24 * time.Hour},
		{"NaN", "", 0},
		{"-5", "soon", 0},
	} {
		header := http.Header{"Retry-After": {c.header}, "Date": {"Sat, 02 Jan 2027 03:00:00 GMT"}}
		if got := retryAfter(header, []byte(c.body)); got != c.want {
			t.Errorf("%q %q: got %v, want %v", c.header, c.body, got, c.want)
		}
	}
}

func TestPing(t *testing.T) {
	r := receive(t, accept)
	h := sdktest.New(t, Plugin())
	if err := h.Notify("ping", sdktest.Options{"url": "https://switch.test/s3cr3t?status=up"}, event("private")); err != nil {
		t.Fatal(err)
	}
	if got := r.last(t); got.Method != http.MethodGet || got.RequestURI != "/s3cr3t?status=up" || got.body != "" {
		t.Errorf("got %s %s %q", got.Method, got.RequestURI, got.body)
	}
	if f := failure(t, h.Notify("ping", sdktest.Options{"url": "ntfy://ntfy.sh/s3cr3t"}, event(""))); !f.Permanent {
		t.Errorf("got %+v", *f)
	}
}

func TestTheRealTransport(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(accept))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	host := server.Listener.Addr().String()
	mustDeliver(t, "ntfy://"+host+"/s3cr3t?disabletlsverification=yes", event(""))
	mustDeliver(t, "gotify://"+host+"/As3cr3t00000000?insecureskipverify=yes", event(""))

	passing := func(err error, want string) {
		t.Helper()
		if f := failure(t, err); f.Permanent || !strings.Contains(f.Message, want) {
			t.Errorf("got %+v, want %q", *f, want)
		}
	}
	passing(deliver(t, "ntfy://"+host+"/s3cr3t", event("")), "certificate")

	h := sdktest.New(t, Plugin())
	ctx, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	h.Context = ctx
	passing(h.Notify("send", sdktest.Options{"url": server.URL}, event("")), "in time")

	server.Close()
	passing(deliver(t, server.URL+"/s3cr3t", event("")), "could not be reached")
}
