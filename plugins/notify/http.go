package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/plugins/sdk"
)

// newTransport is replaced in tests, where every host is a local server.
var newTransport = func(insecure bool) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: insecure},
	}
}

// maxAnswer is as much of an answer as any service's client needs.
const maxAnswer = 256 << 10

// request returns the body of a 2xx answer, and a Failure for anything else.
func (d *delivery) request(ctx context.Context, method, address string, header http.Header, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, refusal("The URL is not well formed.")
	}
	req.Header.Set("User-Agent", "orchestrator")
	maps.Copy(req.Header, header)
	client := http.Client{Transport: newTransport(d.insecure), CheckRedirect: checkRedirect}
	res, err := client.Do(req)
	if err != nil {
		return nil, d.unreachable(ctx, err)
	}
	defer res.Body.Close()
	// The status is the server's word. Sending again for want of the body would only repeat the message.
	answer, _ := io.ReadAll(io.LimitReader(res.Body, maxAnswer))
	if res.StatusCode/100 != 2 {
		return nil, d.rejected(res, answer)
	}
	return answer, nil
}

func (d *delivery) postJSON(ctx context.Context, address string, header http.Header, body []byte) ([]byte, error) {
	all := http.Header{"Content-Type": {"application/json"}}
	maps.Copy(all, header)
	return d.request(ctx, http.MethodPost, address, all, body)
}

// checkRedirect follows only a redirect that keeps the method, and so the body,
// and that shows it to nobody new.
func checkRedirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1]
	sameServer := strings.EqualFold(next.URL.Host, last.URL.Host) && (next.URL.Scheme == last.URL.Scheme || next.URL.Scheme == "https")
	if !sameServer || next.Method != last.Method || len(via) > 3 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (d *delivery) rejected(res *http.Response, answer []byte) *sdk.Failure {
	code := res.StatusCode
	said := strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
	// A redirect's body holds its address, and a page says nothing in one line.
	if text := bytes.TrimSpace(answer); len(text) > 0 && text[0] != '<' && code >= 400 {
		said += ": " + d.secrets.quote(string(text))
	}
	f := sdk.Failf("The server answered %s.", said)
	f.RetryAfter = retryAfter(res.Header, answer)
	switch code {
	case http.StatusRequestTimeout, http.StatusLocked, http.StatusTooEarly, http.StatusTooManyRequests, http.StatusProxyAuthRequired:
		return f
	case http.StatusMovedPermanently, http.StatusPermanentRedirect:
		f.Permanent = true
	default:
		f.Permanent = code/100 == 4 && f.RetryAfter == 0
	}
	switch {
	case code/100 == 3:
		return f.Fix("The redirect was not followed, since it would drop the message or take it to another server. Use the final address as the URL.")
	case !f.Permanent:
	case d.service == "json" && (code == http.StatusBadRequest || code == http.StatusUnprocessableEntity):
		return f.Fix("It was sent the event as JSON. If it is a chat service's webhook, put the service before the URL, as in mattermost+https://…; one of: %s.", strings.Join(hookServices, ", "))
	case d.service == "discord" && bytes.Contains(answer, []byte("thread_id")):
		return f.Fix("The webhook is a forum's. Make a post there, and end the URL with ?thread_id= and the post's id.")
	case d.service == "telegram" && bytes.Contains(answer, []byte("migrate_to_chat_id")):
		return f.Fix("The group has a new id. Put migrate_to_chat_id's value in the URL's chats.")
	case d.service == "telegram" && (code == http.StatusBadRequest || code == http.StatusForbidden):
		return f.Fix("Check the URL's chats. A bot can write only to a person who has sent it /start, or to a group or channel that it is in.")
	default:
		return f.Fix("Check that the URL is whole and that its token has not been revoked.")
	}
	return f
}

// retryAfter reads the header, or the body as Discord, Telegram and Matrix write it.
func retryAfter(header http.Header, answer []byte) time.Duration {
	var body struct {
		Seconds      float64 `json:"retry_after"`
		Milliseconds float64 `json:"retry_after_ms"`
		Parameters   struct {
			Seconds float64 `json:"retry_after"`
		} `json:"parameters"`
	}
	_ = json.Unmarshal(answer, &body) // Most answers say nothing of it.
	seconds := max(body.Seconds, body.Milliseconds/1000, body.Parameters.Seconds)

	value := header.Get("Retry-After")
	if n, err := strconv.ParseFloat(value, 64); err == nil && n > 0 {
		seconds = n
	} else if at, err := http.ParseTime(value); err == nil {
		// The server's clock, if it is given, so that a difference from ours does not count.
		now, err := http.ParseTime(header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		seconds = at.Sub(now).Seconds()
	}
	return time.Duration(min(max(seconds, 0), (24*time.Hour).Seconds()) * float64(time.Second))
}
