package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"example.com/orchestrator/plugins/git/internal/inert"
	"example.com/orchestrator/plugins/git/internal/repo"
	"example.com/orchestrator/plugins/sdk"
)

// longestWait is the most that a forge may ask us to wait before the step fails instead.
const longestWait = time.Minute

// passing is a failure after which another try may succeed.
type passing struct {
	failure *sdk.Failure
	wait    time.Duration
}

func (e *passing) Error() string { return e.failure.Error() }

func (p *Project) retry(ctx context.Context, try func() error) error {
	for n := 0; ; n++ {
		err := try()
		e, ok := errors.AsType[*passing](err)
		if !ok {
			return err
		}
		if n == len(repo.Waits) || e.wait > longestWait {
			return e.failure
		}
		select {
		case <-time.After(max(repo.Waits[n], e.wait)):
		case <-ctx.Done():
			return e.failure
		}
	}
}

func call[T any](ctx context.Context, p *Project, method, path string, body *fields, answer *T) error {
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // Strings and a bool cannot fail.
	}
	request, err := http.NewRequestWithContext(ctx, method, p.API.String()+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+p.Token)
	request.Header.Set("User-Agent", "orchestrator")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if p.Kind == GitHub {
		request.Header.Set("Accept", "application/vnd.github+json")
	}
	client := http.Client{Timeout: time.Minute, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// A renamed repository redirects within the API. The token follows no further.
		if next.URL.Scheme != p.API.Scheme || next.URL.Host != p.API.Host || next.Method != method || len(via) > 3 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	var data []byte
	response, err := client.Do(request)
	if err == nil {
		defer response.Body.Close()
		data, err = io.ReadAll(io.LimitReader(response.Body, 32<<20))
	}
	if err != nil {
		return &passing{failure: sdk.Failf("%s could not be reached: %v.", p.API.Host, err).Fix("See that the network is up. If the API is not at %s, set api_url in the step.", p.API)}
	}
	if response.StatusCode/100 != 2 {
		return p.refusal(response, data)
	}
	if json.Unmarshal(data, answer) != nil {
		return p.strange()
	}
	return nil
}

func (p *Project) refusal(response *http.Response, data []byte) error {
	said := inert.Line(strings.ReplaceAll(explanation(data), p.Token, "***"), 300)
	status := response.StatusCode
	failure := sdk.Failf("%s answered %s.", p.API.Host, strings.TrimSuffix(fmt.Sprintf("%d %s: %s", status, http.StatusText(status), strings.TrimRight(said, ".")), ": "))
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	// GitHub's secondary limit may show in the message alone.
	limited := seconds > 0 || response.Header.Get("X-RateLimit-Remaining") == "0" || strings.Contains(said, "rate limit")
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && limited:
		failure = failure.Fix("The token's rate limit is used up. Resume the run later.")
		// Without Retry-After, the limit holds for longer than a step should wait.
		if seconds <= 0 {
			return failure
		}
		return &passing{failure, time.Duration(seconds) * time.Second}
	case strings.Contains(said, "Draft pull requests are not supported"):
		return failure.Fix("Remove draft from the step, then resume the run.")
	case status >= 500, status == http.StatusConflict, strings.Contains(said, "already exists"):
		return &passing{failure: failure.Fix("Resume the run later.")}
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusNotFound:
		return failure.Fix(`Make a token with %s, store it with "orchestrator secret set %s", and add token = { secret = %q } to the step.`, p.Needs(), p.Kind, p.Kind)
	case status/100 == 3:
		return failure.Fix("The repository or its API has moved. Correct the remote's address, or set api_url in the step.")
	}
	return failure.Fix("Correct what it names, then resume the run.")
}

// explanation collects the words of an error's JSON, whose shape varies with the forge and the error.
func explanation(data []byte) string {
	var answer struct {
		Message, Error json.RawMessage
		Description    string `json:"error_description"`
		Errors         []struct{ Message, Field, Code string }
	}
	_ = json.Unmarshal(data, &answer) // What could be read is enough.
	words := []string{strings.Trim(string(answer.Message), `"[]`), strings.Trim(string(answer.Error), `"`), answer.Description}
	for _, e := range answer.Errors {
		if e.Message == "" {
			e.Message = e.Field + " is " + e.Code
		}
		words = append(words, "("+e.Message+")")
	}
	return strings.Join(words, " ")
}
