// Package notify is the bundled plugin that delivers events to chat services,
// phones, mailboxes and webhooks. A call is one try: the queue is orchestrator's.
package notify

import (
	"context"
	"net/http"
	"time"

	"example.com/orchestrator/plugins/sdk"
)

func init() { sdk.Bundle(Plugin()) }

// timeout covers a whole try, however many requests it takes.
const timeout = 20 * time.Second

type sendOptions struct {
	URL    string `option:"url,required" doc:"Where to send events: a service's URL, or an http or https URL that takes JSON"`
	Key    string `option:"key" doc:"Signs the JSON, by the Standard Webhooks scheme"`
	DryRun bool   `option:"dry_run" doc:"Check the URL and send nothing, as doctor does"`
}

type pingOptions struct {
	URL    string `option:"url,required" doc:"The http or https URL to GET"`
	DryRun bool   `option:"dry_run" doc:"Check the URL and send nothing, as doctor does"`
}

// Plugin returns the plugin. While it sends through shoutrrr it replaces
// http.DefaultTransport, so it is meant for a process of its own.
func Plugin() sdk.Plugin {
	return sdk.Plugin{Name: "notify", Actions: []sdk.Action{
		sdk.Notify[sendOptions]{Name: "send", Doc: "Send the event to a URL", Run: send},
		sdk.Notify[pingOptions]{Name: "ping", Doc: "Tell a dead-man's switch that a run ended well", Run: ping},
	}}
}

func send(ctx context.Context, e *sdk.Event, o sendOptions) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	to, err := parseTarget(o.URL)
	if err != nil {
		return err
	}
	d := &delivery{target: to, secrets: secretsOf(o.URL, o.Key)}
	switch {
	case o.DryRun && to.direct():
		return nil
	case o.DryRun:
		// With its context over, the tap makes no request, though some services log in on being opened.
		cancel()
		return d.sendService(ctx, e, true)
	case !to.direct():
		return d.sendService(ctx, e, false)
	case to.service == "json":
		return d.sendJSON(ctx, e, o.Key)
	}
	return d.sendHook(ctx, compose(e, ""))
}

func ping(ctx context.Context, _ *sdk.Event, o pingOptions) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	u, err := parseURL(o.URL)
	if err != nil {
		return err
	}
	if !isHTTP(u) {
		return refusal("The ping URL is not an http or https URL.").Fix("Use the URL that the monitoring service gives for the check.")
	}
	if o.DryRun {
		return nil
	}
	d := &delivery{target: target{service: "ping", url: u}, secrets: secretsOf(o.URL, "")}
	_, err = d.request(ctx, http.MethodGet, u.String(), nil, nil)
	return err
}

// delivery is one try at one target.
type delivery struct {
	target
	secrets secrets
	// insecure is set when the URL asks that certificates not be checked.
	insecure bool
}
