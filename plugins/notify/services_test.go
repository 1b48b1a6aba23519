package notify

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"example.com/orchestrator/plugins/sdk/sdktest"
)

const (
	uuid        = "11111111-2222-3333-4444-555555555555"
	slackToken  = "T00000000-B00000000-s3cr3tAAAAAAAAAAAAAAAAAA"
	telegramURL = "telegram://12345:s3cr3t@telegram?chats=-100"
	matrixURL   = "matrix://:s3cr3t@matrix.test?rooms=ops:matrix.test"
	ownURL      = "https://me:s3cr3t%2Fa@s3cr3t-b.own.test/in/s3cr3t-c?token=s3cr3t-d"
)

// services gives, for each kind of URL, where the request must go, where the
// text is in it, and the service's own limit on that text.
var services = []struct {
	url, goesTo, field string
	limit              int
	size               func(string) int
}{
	{"https://hooks.slack.com/services/T0/B0/s3cr3t", "hooks.slack.com/services/T0/B0/s3cr3t", "text", 4000, characters},
	{"https://hooks.slack.com/triggers/T0/1/s3cr3t", "hooks.slack.com/triggers/T0/1/s3cr3t", "text", 4000, characters},
	{"slack://hook:" + slackToken + "@webhook", "hooks.slack.com/services/T00000000/B00000000/s3cr3t", "text", 4000, characters},
	{"slack://xoxb:" + slackToken + "@C0123", "slack.com/api/chat.postMessage", "text", 4000, characters},
	{" HTTPS://discordapp.com/api/webhooks/1/s3cr3t/slack?thread_id=9\r\n", "discordapp.com/api/v10/webhooks/1/s3cr3t?thread_id=9&wait=true", "content", 2000, characters},
	{"discord://s3cr3t@123", "discord.com/api/v10/webhooks/123/s3cr3t?wait=true", "content", 2000, characters},
	{"https://x.environment.api.powerplatform.com:443/workflows/1?sp=%2Frun&sig=s3cr3t", "x.environment.api.powerplatform.com:443/workflows/1?sp=%2Frun&sig=s3cr3t", "", 14000, byteSize},
	{"teams://" + uuid + "@" + uuid + "/" + strings.Repeat("a", 32) + "/" + uuid + "/s3cr3t?host=org.webhook.office.com", "org.webhook.office.com/webhookb2/", "", 14000, byteSize},
	{"https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cr3t", "chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cr3t", "text", 4096, characters},
	{"hangouts://chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cr3t", "chat.googleapis.com/v1/spaces/A/messages?key=k&token=s3cr3t", "text", 4096, characters},
	{"https://ntfy.sh/s3cr3t", "ntfy.sh/s3cr3t", "", 1400, jsonSize},
	{"ntfy://ntfy.sh/s3cr3t", "ntfy.sh/s3cr3t", "", 1400, jsonSize},
	{"https://ntfy.push.test/s3cr3t/?priority=high", "ntfy.push.test/s3cr3t?priority=high", "", 4096, byteSize},
	{"ntfy+http://push.test/s3cr3t", "push.test/s3cr3t", "", 4096, byteSize},
	{"ntfy://:s3cr3t@push.test/topic?priority=high", "push.test/topic", "", 4096, byteSize},
	{"mattermost+https://chat.test/hooks/s3cr3t", "chat.test/hooks/s3cr3t", "text", 16383, characters},
	{"mattermost://chat.test/s3cr3t", "chat.test/hooks/s3cr3t", "text", 16383, characters},
	{"rocketchat://chat.test/s3cr3t/s3cr3t2", "chat.test/hooks/s3cr3t/s3cr3t2", "text", 5000, characters},
	{telegramURL, "api.telegram.org/bot12345:s3cr3t/sendMessage", "text", 4096, characters},
	{matrixURL, "matrix.test/_matrix/client/v3/rooms/%21room:matrix.test/send/m.room.message/", "body", 32000, byteSize},
	{"matrix://bot:s3cr3t@matrix.test?rooms=ops:matrix.test", "matrix.test/_matrix/client/v3/rooms/", "body", 32000, byteSize},
	{"zulip://bot%40chat.test:s3cr3t@chat.test?stream=ops", "chat.test/api/v1/messages", "form content", 10000, byteSize},
	{"pushover://:s3cr3t@s3cr3tUser", "api.pushover.net/1/messages.json", "form message", 1024, characters},
	{"gotify://push.test/As3cr3t00000000", "push.test/message?token=As3cr3t00000000", "message", 16000, byteSize},
	{"gotify://push.test/sub/As3cr3t00000000", "push.test/sub/message?", "message", 16000, byteSize},
	{"pushbullet://s3cr3t" + strings.Repeat("a", 28) + "/phone", "api.pushbullet.com/v2/pushes", "body", 4096, byteSize},
	{"bark://:s3cr3t@bark.test", "bark.test/push", "body", 4096, jsonSize},
	{"join://:s3cr3t@join?devices=phone", "joinjoaomgcd.appspot.com/", "form text", 4096, byteSize},
	{"ifttt://s3cr3t?events=run", "maker.ifttt.com/trigger/run/with/key/s3cr3t", "value2", 4096, byteSize},
	{"opsgenie://api.opsgenie.com/s3cr3t", "api.opsgenie.com:443/v2/alerts", "description", 15000, characters},
	{"pagerduty://events.pagerduty.com/" + strings.Repeat("a", 32), "events.pagerduty.com:443/v2/enqueue", "payload summary", 1024, characters},
	{"signal://signal.test:8080/+1555000/+1555001?token=s3cr3t", "signal.test:8080/v2/send", "message", 2000, byteSize},
	{"lark://open.larksuite.com/s3cr3t", "open.larksuite.com/open-apis/bot/v2/hook/s3cr3t", "content text", 4096, byteSize},
	{"wecom://s3cr3t", "qyapi.weixin.qq.com/cgi-bin/webhook/send?key=s3cr3t", "text content", 2048, byteSize},
	{"notifiarr://s3cr3t", "notifiarr.com/api/v1/notification/passthrough/s3cr3t", "discord text description", 2000, characters},
	{"generic+https://own.test/s3cr3t?template=json", "own.test/s3cr3t", "message", 16000, byteSize},
}

func textOf(t *testing.T, r received, path string) string {
	t.Helper()
	if name, ok := strings.CutPrefix(path, "form "); ok {
		form, _ := url.ParseQuery(r.body + "&" + r.URL.RawQuery)
		return form.Get(name)
	}
	return field(t, r.body, strings.Fields(path)...)
}

func TestEveryServiceGetsTheWholeMessageWithinItsLimit(t *testing.T) {
	r := receive(t, accept)
	for _, s := range services {
		t.Run(s.url, func(t *testing.T) {
			always := []string{"bump failed: permission_denied, 2m14s, $0.31", "The agent was refused", "Add it to allow.", "First finding", "orchestrator show 7k2f", "https://git.test/app/pull/7"}
			mustDeliver(t, s.url, event("First finding"))
			got := r.last(t)
			if address := got.Host + got.RequestURI; !strings.HasPrefix(address, s.goesTo) {
				t.Errorf("it went to %s", address)
			}
			text := textOf(t, got, s.field)
			if contains(t, text, always...); strings.Contains(text, "Shortened") {
				t.Errorf("a short message was shortened: %q", text)
			}

			mustDeliver(t, s.url, event("First finding"+strings.Repeat("\n<é & 😀> ``` @all", 9000)))
			text = textOf(t, r.last(t), s.field)
			contains(t, text, append(always, "…", "Shortened. For the rest: orchestrator show 7k2f")...)
			if size := s.size(text); size > s.limit || size < s.limit/3 || !utf8.ValidString(text) {
				t.Errorf("the text has a size of %d for a limit of %d", size, s.limit)
			}
		})
	}
}

func TestEveryServiceReportsWhyItFailed(t *testing.T) {
	urls := []string{ownURL}
	for _, s := range services {
		urls = append(urls, s.url)
	}
	for _, c := range []struct {
		status    int
		wait      time.Duration
		permanent bool
	}{{429, 90 * time.Second, false}, {404, 0, true}, {503, 0, false}, {302, 0, false}, {0, 0, false}} {
		t.Run(fmt.Sprint(c.status), func(t *testing.T) {
			r := receive(t, func(w http.ResponseWriter, req *http.Request) {
				if c.status == 0 {
					panic(http.ErrAbortHandler)
				}
				if c.wait > 0 {
					w.Header().Set("Retry-After", "90")
				}
				w.Header().Set("Location", "/elsewhere")
				if req.Method == http.MethodGet {
					w.Header().Set("Location", "https://other.test/")
				}
				w.WriteHeader(c.status)
				_, password, _ := req.BasicAuth()
				fmt.Fprint(w, "no route for ", req.Host, req.RequestURI, " as ", password, " ", req.Header.Get("Authorization"))
			})
			for _, u := range urls {
				f := failure(t, deliver(t, u, event("")))
				if f.Permanent != c.permanent || f.RetryAfter != c.wait || c.status != 0 && !strings.Contains(f.Message, fmt.Sprint(c.status)) {
					t.Errorf("%s: got %+v", u, *f)
				}
				if n := len(r.take()); n != 1 {
					t.Errorf("%s: %d requests", u, n)
				}
			}
		})
	}
}

func TestEveryServiceStopsWithItsContext(t *testing.T) {
	stop := make(chan context.CancelFunc, 1)
	receive(t, func(_ http.ResponseWriter, req *http.Request) {
		(<-stop)()
		<-req.Context().Done()
		// Returning would answer 200, which a client that is still closing its TLS can read.
		panic(http.ErrAbortHandler)
	})
	for _, s := range services {
		h := sdktest.New(t, Plugin())
		ctx, cancel := context.WithCancel(t.Context())
		h.Context = ctx
		stop <- cancel
		if f := failure(t, h.Notify("send", sdktest.Options{"url": s.url}, event(""))); f.Permanent || !strings.Contains(f.Message, "stopped") {
			t.Fatalf("%s: got %+v", s.url, *f)
		}
	}
}

func TestTheAgentsTextStaysText(t *testing.T) {
	const text = "```\n@everyone @all @room @ann <!channel> <@U1> <users/all> <at id=all> </pre><b>x</b> [a](https://x.test) ```` end"
	e := event(text)
	e.Title, e.Message, e.Remedy, e.Run.Links[0].Title = "t\r\nBcc: "+text, text, text, text
	e.Run.Links[0].URL = "https://me:s3cr3t@x.test/?q=> @all <!here>[a](b)"
	r := receive(t, accept)
	for _, c := range []struct {
		url, field string
		never      []string
		fields     map[string]string
		fenced     bool
	}{
		{url: "https://hooks.slack.com/services/x", field: "text", never: []string{"<", ">"},
			fields: map[string]string{"mrkdwn": "false", "link_names": "false", "unfurl_links": "false", "unfurl_media": "false", "attachments": ""}},
		{url: "discord://token@1?json=yes", field: "content", fenced: true, fields: map[string]string{"allowed_mentions": `{"parse":[]}`, "flags": "4", "embeds": ""}},
		{url: telegramURL + "&parsemode=Markdown&title=x", field: "text", never: []string{"<b>x", "<@", "</pre><b>"},
			fields: map[string]string{"parse_mode": "HTML", "disable_web_page_preview": "true"}},
		{url: matrixURL, field: "body", never: []string{"@room"}, fields: map[string]string{"m.mentions": "{}", "formatted_body": ""}},
		{url: "mattermost://chat.test/x", field: "text", fenced: true, never: []string{"@all", "<!", "<@"}},
		{url: "rocketchat://chat.test/a/b", field: "text", fenced: true, never: []string{"@all", "@ann"}},
		{url: "https://chat.googleapis.com/x", field: "text", fenced: true, never: []string{"<users/"}},
		{url: "zulip://bot:key@chat.test?stream=ops", field: "form content", fenced: true},
		{url: "lark://open.larksuite.com/x", field: "content text", never: []string{"<at"}},
		{url: "wecom://x", field: "text content", never: []string{"<@"}},
		{url: "notifiarr://x", field: "discord text description", fenced: true, never: []string{"<@", "@everyone"}},
		{url: "https://a.logic.azure.com/x", never: []string{`"TextBlock"`, "entities"}},
		{url: "https://ntfy.sh/x"},
		{url: "ntfy://ntfy.sh/x"},
	} {
		t.Run(c.url, func(t *testing.T) {
			mustDeliver(t, c.url, e)
			request := r.last(t)
			got := textOf(t, request, c.field)
			contains(t, got, " end", "https://x.test/?q=%3E%20%40all%20%3C!here%3E%5Ba%5D%28b%29")
			for _, part := range append(c.never, "s3cr3t", "\r") {
				if strings.Contains(got, part) {
					t.Errorf("%q is in %q", part, got)
				}
			}
			for name, want := range c.fields {
				if got := field(t, request.body, name); got != want {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
			if parts := strings.Split(got, "```"); c.fenced && (len(parts) != 3 || strings.Count(parts[0], "`") != 2 || strings.Count(parts[2], "`") != 2) {
				t.Errorf("the text leaves its code block: %q", got)
			}
			if request.Header.Get("Bcc") != "" {
				t.Error("the title made a header")
			}
		})
	}
}

func TestRefusalsWithAStatusOf200(t *testing.T) {
	for _, c := range []struct {
		url, answer, want string
		permanent         bool
	}{
		{"slack://xoxb:" + slackToken + "@C0123", `{"ok":false,"error":"not_in_channel"}`, "not_in_channel", true},
		{"slack://xoxb:" + slackToken + "@C0123", `{"ok":false,"error":"internal_error"}`, "internal_error", false},
		{"https://org.webhook.office.com/s3cr3t", "Microsoft Teams endpoint returned HTTP error 429", "429", false},
		{"https://org.webhook.office.com/s3cr3t", "Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 413", "413", true},
		{"slack://xoxb:" + slackToken + "@C0123", `{"ok":false,"error":"team_added_to_org"}`, "team_added_to_org", false},
		{"https://hooks.slack.com/triggers/T0/1/s3cr3t", `{"ok":false,"error":"invalid_workflow_input"}`, "invalid_workflow_input", true},
		{"wecom://s3cr3t", `{"errcode":45009,"errmsg":"api freq out of limit"}`, "out of limit", false},
	} {
		t.Run(c.want, func(t *testing.T) {
			receive(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, c.answer) })
			if f := failure(t, deliver(t, c.url, event(""))); f.Permanent != c.permanent || !strings.Contains(f.Message, c.want) {
				t.Errorf("got %+v", *f)
			}
		})
	}
}

func TestARefusalThatIsNotAboutTheTokenSaysWhatToDo(t *testing.T) {
	for _, c := range []struct{ url, answer, remedy string }{
		{"discord://s3cr3t@123", `{"message":"Webhooks posted to forum channels must have a thread_name or thread_id","code":220001}`, "?thread_id="},
		{telegramURL, `{"ok":false,"parameters":{"migrate_to_chat_id":-1009}}`, "new id"},
		{telegramURL, `{"ok":false,"description":"Bad Request: chat not found"}`, "/start"},
	} {
		t.Run(c.remedy, func(t *testing.T) {
			receive(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.answer, http.StatusBadRequest) })
			contains(t, failure(t, deliver(t, c.url, event(""))).Remedy, c.remedy)
		})
	}
}

func TestOneChatThatRefusesDoesNotSilenceTheOthers(t *testing.T) {
	statuses := make(chan int, 3)
	for _, status := range []int{403, 429, 200} {
		statuses <- status
	}
	r := receive(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(<-statuses)
		fmt.Fprint(w, map[int]string{1: `{"parameters":{"retry_after":7}}`, 0: `{"ok":true}`}[len(statuses)])
	})
	f := failure(t, deliver(t, telegramURL+",-200,-300", event("")))
	if got := field(t, r.last(t).body, "chat_id"); got != "-300" || f.Permanent || f.RetryAfter != 7*time.Second {
		t.Errorf("the last chat was %s, and the failure %+v", got, *f)
	}
}

func TestMatrixCanDropARepeat(t *testing.T) {
	r := receive(t, accept)
	var paths []string
	for _, id := range []string{"e1", "e1", "e2"} {
		e := event("")
		e.ID = id
		mustDeliver(t, matrixURL, e)
		got := r.last(t)
		if got.Method != http.MethodPut || got.Header.Get("Authorization") != "Bearer s3cr3t" || got.URL.RawQuery != "" {
			t.Errorf("got %s %s %v", got.Method, got.URL, got.Header)
		}
		paths = append(paths, got.URL.Path)
	}
	if paths[0] != paths[1] || paths[1] == paths[2] {
		t.Errorf("the paths were %q", paths)
	}
}

func TestMatrixRoomsMayBeWrittenAsTheyAreShown(t *testing.T) {
	r := receive(t, accept)
	mustDeliver(t, "matrix://:s3cr3t@matrix.test?rooms=#a:matrix.test,#b:matrix.test", event(""))
	got := r.take()
	if len(got) != 4 {
		t.Fatalf("%d requests", len(got))
	}
	contains(t, got[0].URL.Path+got[2].URL.Path, "/join/#a:matrix.test", "/join/#b:matrix.test")
}

func TestATitleInTheURLComesFirst(t *testing.T) {
	r := receive(t, accept)
	mustDeliver(t, "ntfy://ntfy.sh/x?title=[laptop]", event(""))
	if got := r.last(t).Header.Get("Title"); got != "[laptop] bump failed: permission_denied" {
		t.Errorf("got %q", got)
	}
}

func TestBadURLsNameTheCause(t *testing.T) {
	r := receive(t, accept)
	for u, want := range map[string]string{
		"":                                      "scheme",
		"hooks.slack.com/services/s3cr3t":       "scheme",
		"mailto:s3cr3t@example.test":            "smtp://",
		`"https://own.test/s3cr3t"`:             "quotes",
		"https://own.test/s3cr3t%zz":            "%25",
		"smtp://me:s3cr3t/x@mail.test":          "%2F",
		"tgram://s3cr3t":                        "telegram",
		"logger://s3cr3t":                       "not that of any service",
		"https://app.slack.com/client/s3cr3t":   "incoming webhook",
		"https://discord.com/channels/1/s3cr3t": "create a webhook",
		"https://teams.microsoft.com/l/s3cr3t":  "Workflows",
		"https://api.telegram.org/bot1:s3cr3t":  "telegram://",
		"https://ntfy.sh/":                      "no topic",
		"telegram://s3cr3t@telegram?chats=1":    "token",
		"telegram://1:s3cr3t@telegram":          "no channels",
		"ntfy://ntfy.sh/s3cr3t?prioity=s3cr3t2": "prioity",
		"gotify://push.test/s3cr3t":             "token",
		"slack://s3cr3t@webhook":                "token",
		"matrix://:s3cr3t@matrix.test?rooms=a,": "missing",
		"smtp://me:s3cr3t@mail.test?to=a@b.c":   "fromAddress",
		"smtp://mail.test?from=s3cr3t&to=a@b.c": "not a mail address",
	} {
		f := failure(t, deliver(t, u, event("")))
		if !f.Permanent || !strings.Contains(f.Message+f.Remedy, want) {
			t.Errorf("%s: got %+v, want %q", u, *f, want)
		}
	}
	if requests := r.take(); len(requests) > 0 {
		t.Errorf("%d requests were made", len(requests))
	}
}
