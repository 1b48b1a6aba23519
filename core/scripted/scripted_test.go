package scripted

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func start(t *testing.T, steps ...Step) *Server {
	s, err := Start(steps...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// post gives the status and the body of the answer to a message.
func post(ctx context.Context, s *Server, message string, stream bool) string {
	body := fmt.Sprintf(`{"model":"sonnet","max_tokens":1000,"stream":%t,"messages":[{"role":"user","content":%q}]}`, stream, message)
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/v1/messages", strings.NewReader(body))
	request.Header.Set("X-Api-Key", "key")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(answer)
}

func holds(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %s", part, got)
		}
	}
}

func TestStepsAreTakenInOrder(t *testing.T) {
	echo := Step{Func: func(r Request) Step { return Say(fmt.Sprint("request ", r.Number)) }}
	s := start(t, Say("first"), Say("routed").For("sub"), Fail(529, "overloaded_error", "Busy"), echo)
	for _, c := range [][2]string{{"sub", "routed"}, {"main", "first"}, {"sub", "routed"}, {"main", "529"}, {"main", "request 5"}, {"main", "request 6"}} {
		holds(t, post(t.Context(), s, c[0], false), c[1])
	}
	if got := s.Cost(); got != 5*300 {
		t.Errorf("five answers and an error cost %d", got)
	}
}

func TestResponseIsCutAtMaxTokens(t *testing.T) {
	s := start(t, Together(Say("abcdefgh"), Call("Bash", `{"command":"ls"}`)).Using(0, 4000))
	got := post(t.Context(), s, "go", true)
	holds(t, got, `"text":"ab"`, `"stop_reason":"max_tokens"`, `"output_tokens":1000`)
	if strings.Contains(got, "tool_use") || s.Cost() != 10_000 {
		t.Errorf("cost %d for %s", s.Cost(), got)
	}
}

func TestHeldRequestIsRecordedAndCharged(t *testing.T) {
	hold, second := NewHold(), NewHold()
	s := start(t, Step{Hold: hold}, Step{Hold: second})
	ctx, hangUp := context.WithCancel(t.Context())
	answers := make(chan string)
	go func() { answers <- post(ctx, s, "hello", true) }()
	<-hold.Reached()
	hangUp()
	holds(t, <-answers, "canceled")

	go func() { answers <- post(t.Context(), s, "again", true) }()
	<-second.Reached()
	if r := s.Requests()[1]; r.APIKey != "key" || !strings.Contains(r.Text(), "again") || s.Cost() != 600 {
		t.Errorf("got %+v, with a total of %d", r, s.Cost())
	}
	second.Release()
	holds(t, <-answers, "message_stop")
}
