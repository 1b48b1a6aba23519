package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/discord"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/mattermost"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/slack"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/teams"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/telegram"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/chat/zulip"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/email/smtp"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/incident/pagerduty"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/gotify"
	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"

	"example.com/orchestrator/plugins/sdk"
)

// tapping guards http.DefaultTransport, the only way in to most of shoutrrr's requests.
var tapping sync.Mutex

// sendService delivers to one of shoutrrr's URLs.
func (d *delivery) sendService(ctx context.Context, e *sdk.Event, dry bool) error {
	t := &tap{delivery: d, ctx: ctx, event: e.ID, dry: dry}
	tapping.Lock()
	defer tapping.Unlock()
	defer func(old http.RoundTripper) { http.DefaultTransport = old }(http.DefaultTransport)
	http.DefaultTransport = t

	query := d.url.Query()
	err := t.send(compose(e, cmp.Or(query.Get("title"), query.Get("subject"))))
	if dry && t.requests > 0 {
		return nil
	}
	if _, explained := errors.AsType[*sdk.Failure](err); explained {
		return err
	}
	switch {
	case t.failure != nil:
		return t.failure
	case err == nil:
		return nil
	case t.requests == 0:
		return refusal("The %s URL cannot be used: %s.", d.service, d.secrets.quote(err.Error())).
			Fix("Compare it with the form in docs/notifications.md.")
	}
	return sdk.Failf("The server did not take the message: %s.", d.secrets.quote(err.Error()))
}

// tap makes shoutrrr's requests for it. shoutrrr takes no context, follows any
// redirect, hides statuses and headers, quotes URLs in its errors, and reports
// success when Telegram cannot be reached.
type tap struct {
	*delivery
	ctx   context.Context
	event string
	// dry stops once the URL has been understood.
	dry bool

	requests int
	failure  error
}

func (t *tap) RoundTrip(req *http.Request) (*http.Response, error) {
	t.requests++
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		body, _ = io.ReadAll(req.Body) // It is in memory.
	}
	out := req.Clone(t.ctx)
	if t.service == "matrix" {
		body = t.moderniseMatrix(out, body)
	}
	answer, err := t.request(t.ctx, out.Method, out.URL.String(), out.Header, body)
	// Every service gives up at a 400, where some would panic at an error.
	status := http.StatusOK
	if err != nil {
		status, t.failure = http.StatusBadRequest, graver(t.failure, err)
	}
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(answer)), Request: req}, nil
}

// moderniseMatrix turns shoutrrr's request into one of the current
// specification, in which a message can say that it mentions nobody and a
// repeat of it is dropped.
func (t *tap) moderniseMatrix(req *http.Request, body []byte) []byte {
	if token := req.URL.Query().Get("access_token"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
		t.secrets = append(secrets{token}, t.secrets...)
	}
	req.URL.RawQuery, req.URL.RawPath = "", ""
	req.URL.Path = strings.Replace(req.URL.Path, "/client/r0/", "/client/v3/", 1)
	if req.Method != http.MethodPost {
		return body
	}
	fields := map[string]json.RawMessage{}
	if string(body) != "null" {
		_ = json.Unmarshal(body, &fields) // shoutrrr has just made it.
	}
	switch {
	case strings.HasSuffix(req.URL.Path, "/v3/login"):
		// Otherwise every message would add a device to the account.
		fields["device_id"] = encode("orchestrator")
	case strings.HasSuffix(req.URL.Path, "/send/m.room.message"):
		fields["m.mentions"] = json.RawMessage("{}")
		req.Method = http.MethodPut
		req.URL.Path += fmt.Sprintf("/%x", sha256.Sum256(append([]byte(t.event+req.URL.Path), body...)))
	}
	return encode(fields)
}

func (t *tap) open() (types.Service, error) {
	service, err := new(router.ServiceRouter).NewService(t.service)
	if err != nil {
		return nil, err
	}
	u := t.url
	if custom, ok := service.(types.CustomURLService); ok && strings.Contains(u.Scheme, "+") {
		if u, err = custom.GetConfigURLFromCustom(u); err != nil {
			return nil, err
		}
	}
	return service, service.Initialize(u, nil)
}

func (t *tap) send(m message) (err error) {
	defer func() {
		// Some of shoutrrr's parsers index into parts that a URL may lack.
		if recover() != nil {
			err = errors.New("a part of it is missing")
		}
	}()
	service, err := t.open()
	if err != nil || t.dry {
		return err
	}
	s := t.style()
	text, params := m.fit(s), types.Params{}
	if s.titled || t.service == "generic" {
		params["title"] = s.inline(m.title)
	}

	switch service := service.(type) {
	case *slack.Service:
		return t.sendSlack(t.ctx, service.Config, text)
	case *discord.Service:
		u, err := url.Parse(discord.CreateAPIURLFromConfig(service.Config))
		if err != nil {
			return err
		}
		return t.sendDiscord(t.ctx, *u, service.Config, text)
	case *teams.Service:
		c := service.Config
		address := teams.BuildWebhookURL(c.Host, c.Group, c.Tenant, c.AltID, c.GroupOwner, c.ExtraID)
		if address == "" {
			return errors.New("its host option is not a connector's; use the https URL that Teams gave, as it is")
		}
		return t.sendTeams(t.ctx, address, m, text)
	case *smtp.Service:
		return t.sendMail(t.ctx, service.Config, t.event, m.title, text)
	case *telegram.Service:
		return t.sendTelegram(service, text)
	case *ntfy.Service:
		t.insecure, params["title"] = service.Config.DisableTLSVerification, headerText(m.title)
		service.SetHTTPClient(&http.Client{Transport: t})
	case *gotify.Service:
		t.insecure, service.Config.Path = service.Config.InsecureSkipVerify, strings.TrimSuffix(service.Config.Path, "/")
		service.GetHTTPClient().Transport = t
	case *mattermost.Service:
		service.GetHTTPClient().Transport = t
	case *pagerduty.Service:
		// shoutrrr forgets this default.
		service.Config.Port = cmp.Or(service.Config.Port, 443)
	case *zulip.Service:
		service.Config.Topic = cmp.Or(service.Config.Topic, "orchestrator")
	}
	return t.sent(service.Send(text, &params))
}

// sent catches a service that reports success without having asked anyone.
func (t *tap) sent(err error) error {
	if err == nil && t.requests == 0 {
		return errors.New("it leads to no recipient")
	}
	return err
}

func (t *tap) sendTelegram(service *telegram.Service, text string) (err error) {
	c := service.Config
	// The title is in the text, as code: Telegram finds mentions in shoutrrr's bold one.
	c.ParseMode, c.Preview, c.Title = telegram.ParseModes.HTML, false, ""
	// One chat at a time, since shoutrrr stops at the first that refuses.
	for _, chat := range c.Chats {
		c.Chats = []string{chat}
		err = errors.Join(err, service.Send(text, nil))
	}
	return t.sent(err)
}
