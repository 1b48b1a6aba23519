package notify

import (
	"maps"
	"net/url"
	"slices"
	"strings"
)

// target is a URL and the service whose messages it takes: a key of styles, or "json".
type target struct {
	service string
	url     *url.URL
}

// direct reports whether the URL is the very address to post to, rather than
// one of shoutrrr's descriptions of it.
func (t target) direct() bool { return isHTTP(t.url) }

func isHTTP(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

// parseURL drops the parser's error, which quotes the URL.
func parseURL(raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	u, err := url.Parse(raw)
	switch {
	case !strings.Contains(raw, "://") || err == nil && u.Scheme == "":
		return nil, refusal("The URL does not begin with a scheme.").Fix("Write the whole URL, such as https://… or, for mail, smtp://….")
	case err != nil || u.Host == "":
		return nil, refusal("The URL is not well formed.").
			Fix("Remove any quotes and line breaks from it. In a password or token, write / as %%2F, # as %%23, ? as %%3F, %% as %%25 and a space as %%20.")
	}
	return u, nil
}

func parseTarget(raw string) (target, error) {
	u, err := parseURL(raw)
	if err != nil {
		return target{}, err
	}
	if isHTTP(u) {
		service, err := recognise(u)
		return target{service, u}, err
	}
	service, inner, prefixed := strings.Cut(u.Scheme, "+")
	if service == "hangouts" {
		service = "googlechat"
	}
	// Read as a fragment, ?rooms=#ops would send to every room of the account.
	if !prefixed && u.RawQuery != "" && u.Fragment != "" {
		u.RawQuery, u.Fragment = u.RawQuery+"%23"+u.EscapedFragment(), ""
	}
	_, known := styles()[service]
	switch {
	case known && !prefixed:
		return target{service, u}, nil
	case inner != "http" && inner != "https":
	case service == "generic":
		return target{service, u}, nil
	case service == "json" || slices.Contains(hookServices, service):
		u.Scheme = inner
		return target{service, u}, nil
	}
	return target{}, refusal("The URL's scheme is not that of any service.").
		Fix("Use http, https, or one of: %s.", strings.Join(slices.Sorted(maps.Keys(styles())), ", "))
}

// recognise tells a webhook that was pasted from a service, which would refuse
// or garble the event's JSON, from one of the user's own.
func recognise(u *url.URL) (string, error) {
	host := strings.ToLower(u.Hostname())
	under := func(domains ...string) bool {
		return slices.ContainsFunc(domains, func(d string) bool { return host == d || strings.HasSuffix(host, "."+d) })
	}
	page := func(service, fix string) (string, error) {
		return "", refusal("The URL is an address at %s, but not one that takes messages.", service).Fix("%s", fix)
	}
	switch {
	case under("hooks.slack.com", "hooks.slack-gov.com"):
		return "slack", nil
	case under("slack.com"):
		return page("Slack", "Add an incoming webhook to a Slack app, and use its URL: https://hooks.slack.com/services/….")
	case under("discord.com", "discordapp.com") && strings.HasPrefix(u.Path, "/api/") && strings.Contains(u.Path, "/webhooks/"):
		return "discord", nil
	case under("discord.com", "discordapp.com", "discord.gg"):
		return page("Discord", "In the channel's settings, under Integrations, create a webhook, and use its URL: https://discord.com/api/webhooks/….")
	case under("webhook.office.com", "logic.azure.com", "logic.azure.us", "api.powerplatform.com"):
		return "teams", nil
	case under("teams.microsoft.com", "teams.cloud.microsoft"):
		return page("Teams", "In the channel's Workflows, add one that posts when a webhook request is received, and use its URL.")
	case under("chat.googleapis.com"):
		return "googlechat", nil
	case under("chat.google.com"):
		return page("Google Chat", "In the space's settings, add a webhook, and use its URL: https://chat.googleapis.com/….")
	case under("telegram.org", "t.me"):
		return page("Telegram", "Write it as telegram://BOT_TOKEN@telegram?chats=CHAT_ID.")
	case under("pushover.net"):
		return page("Pushover", "Write it as pushover://:API_TOKEN@USER_KEY.")
	case strings.HasPrefix(host, "ntfy."):
		return "ntfy", nil
	}
	return "json", nil
}
