package notify

import (
	"context"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/slack"

	"example.com/orchestrator/plugins/sdk"
)

// hookServices are those whose own webhook URL can be used as it is.
var hookServices = []string{"discord", "googlechat", "mattermost", "ntfy", "rocketchat", "slack", "teams"}

// sendHook posts to a service's own webhook URL.
func (d *delivery) sendHook(ctx context.Context, m message) (err error) {
	address, text := d.url.String(), m.fit(d.style())
	switch {
	case d.service == "discord":
		return d.sendDiscord(ctx, *d.url, &discord.Config{}, text)
	case d.service == "teams":
		return d.sendTeams(ctx, address, m, text)
	case d.service == "slack" && strings.HasPrefix(d.url.Path, "/triggers/"):
		return d.callSlack(ctx, address, nil, encode(map[string]string{"text": text}))
	case d.service == "slack" && !strings.HasPrefix(d.url.Path, "/workflows/"):
		_, err = d.postJSON(ctx, address, nil, slackPayload(&slack.Config{}, text))
	case d.service == "ntfy" && strings.Trim(d.url.Path, "/") == "":
		return refusal("The ntfy URL names no topic.").Fix("Add the topic, as in https://ntfy.sh/TOPIC.")
	case d.service == "ntfy":
		topic := *d.url
		topic.Path = strings.TrimRight(topic.Path, "/") // With a slash at its end, it is not found.
		header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}, "Title": {headerText(m.title)}}
		_, err = d.request(ctx, http.MethodPost, topic.String(), header, []byte(text))
	default:
		_, err = d.postJSON(ctx, address, nil, encode(map[string]string{"text": text}))
	}
	return err
}

// headerText is one line as ASCII, by RFC 2047.
func headerText(s string) string {
	return mime.BEncoding.Encode("utf-8", strings.ReplaceAll(s, "=?", "=\u200b?"))
}

// encode is for the payloads of this package, which are all strings, numbers
// and lists, and so cannot fail.
func encode(payload any) []byte {
	data, _ := json.Marshal(payload)
	return data
}

// slackPayload is not shoutrrr's, which makes an attachment of every line and
// cannot turn off markup or previews.
func slackPayload(c *slack.Config, text string) []byte {
	payload := struct {
		slack.MessagePayload
		Markup      bool `json:"mrkdwn"`
		LinkNames   bool `json:"link_names"`
		UnfurlLinks bool `json:"unfurl_links"`
		UnfurlMedia bool `json:"unfurl_media"`
	}{MessagePayload: slack.MessagePayload{Text: text, BotName: c.BotName, ThreadTS: c.ThreadTS}}
	payload.SetIcon(c.Icon)
	if c.Channel != "webhook" {
		payload.Channel = c.Channel
	}
	return encode(payload)
}

func (d *delivery) sendSlack(ctx context.Context, c *slack.Config, text string) error {
	if !c.Token.IsAPIToken() {
		_, err := d.postJSON(ctx, c.Token.WebhookURL(), nil, slackPayload(c, text))
		return err
	}
	header := http.Header{"Authorization": {c.Token.Authorization()}}
	return d.callSlack(ctx, "https://slack.com/api/chat.postMessage", header, slackPayload(c, text))
}

// callSlack posts to the API or to a workflow's trigger, which can refuse with a status of 200.
func (d *delivery) callSlack(ctx context.Context, address string, header http.Header, payload []byte) error {
	answer, err := d.postJSON(ctx, address, header, payload)
	if err != nil {
		return err
	}
	var result slack.APIResponse
	if json.Unmarshal(answer, &result) == nil && result.Ok {
		return nil
	}
	passing := []string{"", "ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org"}
	if slices.Contains(passing, result.Error) {
		return sdk.Failf("Slack did not take the message: %s.", d.secrets.quote(string(answer)))
	}
	return refusal("Slack refused the message: %s.", d.secrets.quote(result.Error)).
		Fix("Check the URL, and that the app has been added to the channel or the workflow is published.")
}

// sendDiscord does without shoutrrr's sender, which cannot turn off mentions
// and sleeps through a rate limit.
func (d *delivery) sendDiscord(ctx context.Context, u url.URL, c *discord.Config, text string) error {
	const suppressEmbeds = 1 << 2
	// These endings select other formats, and are often left on a copied URL.
	u.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/slack"), "/github")
	// A copied URL names no version, and the default one gives Retry-After in milliseconds.
	u.Path = strings.Replace(u.Path, "/api/webhooks/", "/api/v10/webhooks/", 1)
	// Without wait, Discord says yes to a message that it then fails to save.
	query := u.Query()
	query.Set("wait", "true")
	u.RawQuery = query.Encode()
	_, err := d.postJSON(ctx, u.String(), nil, encode(struct {
		discord.WebhookPayload
		Mentions map[string][]string `json:"allowed_mentions"`
		Flags    int                 `json:"flags"`
	}{discord.WebhookPayload{Content: text, Username: c.Username, AvatarURL: c.Avatar}, map[string][]string{"parse": {}}, suppressEmbeds}))
	return err
}
