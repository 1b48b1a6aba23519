package notify

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/orchestrator/plugins/sdk"
)

func TestDryRunChecksTheURLAndSendsNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request for %s was made", r.URL) }))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for url, usable := range map[string]bool{
		server.URL: true, "slack+" + server.URL: true, "generic+" + server.URL: true,
		"matrix://user:password@" + host + "?disabletls=yes&rooms=%23room:home": true,
		"smtp://" + host + "?from=a@example.com&to=b@example.com":               true,
		"smtp://" + host: false, "gopher://" + host: false,
	} {
		if err := send(t.Context(), &sdk.Event{Title: "Test"}, sendOptions{URL: url, DryRun: true}); (err == nil) != usable {
			t.Errorf("%s: %v", url, err)
		}
	}
	if err := ping(t.Context(), nil, pingOptions{URL: server.URL, DryRun: true}); err != nil {
		t.Error(err)
	}
}
