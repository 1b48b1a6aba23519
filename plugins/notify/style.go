package notify

import (
	"html"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
)

// syntax keeps text as text in one kind of markup.
type syntax struct {
	// inline is for one line, block for many, and link for a webAddress.
	inline, block, link func(string) string
}

// style is how a service takes a message.
type style struct {
	syntax
	// limit is in the units of size.
	limit int
	size  func(string) int
	// titled says that the title travels in a field of its own.
	titled bool
}

var styles = sync.OnceValue(func() map[string]style {
	// A space of no width is put into a mention only where nothing else stops
	// it, since it would be copied along with a command.
	everyone := breaking(`(?i)(@)(all|here|channel|everyone|room)\b`)
	anyone := breaking(`(@)(\S)`)
	tags := breaking(`(<)([^\s<=])`)
	slackTags := breaking(`(<)([!@#])`)

	plain := escaping(same)
	slack := escaping(strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace)
	telegram := syntax{
		inline: func(s string) string { return "<code>" + html.EscapeString(s) + "</code>" },
		block:  func(s string) string { return "<pre>" + html.EscapeString(s) + "</pre>" },
		link:   html.EscapeString,
	}
	unknown := escaping(func(s string) string { return everyone(slackTags(s)) })

	return map[string]style{
		"bark":       {plain, 3000, jsonSize, true},
		"discord":    {markdown(same), 2000, characters, false},
		"generic":    {unknown, 16000, byteSize, false},
		"googlechat": {markdown(tags), 4000, characters, false},
		"gotify":     {plain, 16000, byteSize, true},
		"ifttt":      {escaping(func(s string) string { return everyone(tags(s)) }), 4000, byteSize, false},
		"join":       {plain, 1500, byteSize, true},
		"lark":       {escaping(tags), 4000, byteSize, false},
		"matrix":     {escaping(everyone), 16000, byteSize, false},
		"mattermost": {markdown(unknown.inline), 16000, characters, false},
		"notifiarr":  {markdown(unknown.inline), 2000, characters, false},
		"ntfy":       {plain, 4000, byteSize, true},
		"opsgenie":   {escaping(tags), 15000, characters, true},
		"pagerduty":  {plain, 1024, characters, false},
		"pushbullet": {plain, 4000, byteSize, true},
		"pushover":   {plain, 1024, characters, true},
		"rocketchat": {markdown(anyone), 5000, characters, false},
		"signal":     {plain, 2000, byteSize, false},
		"slack":      {slack, 4000, characters, false},
		"smtp":       {plain, 200_000, byteSize, true},
		// Teams can count its 28 KB in UTF-16, and the title and buttons come on top.
		"teams": {escaping(breaking(`(\{)(\{[A-Z])`)), 9000, cardSize, true},
		// shoutrrr counts Telegram's 4,096 in bytes, markup included.
		"telegram": {telegram, 4000, byteSize, false},
		"wecom":    {escaping(slackTags), 2048, byteSize, false},
		"zulip":    {markdown(same), 10000, byteSize, false},
	}
})

// style is the service's, but for ntfy.sh, which reaches phones through Firebase.
// It packs the text twice as JSON, with the title and the topic, into 4,000 bytes.
func (t target) style() style {
	s := styles()[t.service]
	if t.service == "ntfy" && strings.EqualFold(t.url.Hostname(), "ntfy.sh") {
		s.limit, s.size = 1400, jsonSize
	}
	return s
}

func same(s string) string { return s }

// breaking parts the two groups of every match with a space of no width.
func breaking(pattern string) func(string) string {
	re := regexp.MustCompile(pattern)
	return func(s string) string { return re.ReplaceAllString(s, "${1}\u200b${2}") }
}

func escaping(escape func(string) string) syntax { return syntax{escape, escape, escape} }

// markdown writes text as code, the one thing on which the dialects agree.
// escape deals with what a service looks for even there.
func markdown(escape func(string) string) syntax {
	return syntax{
		inline: func(s string) string { return "`" + escape(strings.NewReplacer("`", "'", `\`, "/").Replace(s)) + "`" },
		block: func(s string) string {
			return "```\n" + escape(strings.ReplaceAll(s, "```", "`\u200b`\u200b`\u200b")) + "\n```"
		},
		link: same,
	}
}

func byteSize(s string) int { return len(s) }

// characters counts as JavaScript does, which is never less than other ways.
func characters(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

func jsonSize(s string) int { return len(encode(s)) }
