package config

import (
	"cmp"
	"slices"
	"sync"

	"example.com/orchestrator/core/job"
)

// notifier is a [notify.NAME] table as it is written.
type notifier struct {
	url, key job.Value
	plugin   string
	on       []job.EventKind
	jobs     []string
}

func defaultNotifier() *notifier {
	return &notifier{on: []job.EventKind{job.EventFailure, job.EventRecovery, job.EventReport, job.EventAttention}}
}

// serviceKeys are the bundled action's options. Beside plugin, the same names
// are that plugin's to define.
var serviceKeys = sync.OnceValue(func() keys[notifier] {
	return keys[notifier]{
		field("url", address("ntfy://ntfy.sh/TOPIC"), func(n *notifier) *job.Value { return &n.url },
			"A shoutrrr URL (Slack, Discord, Telegram, ntfy, Teams, mail and more), or an http or https URL that gets the event as JSON"),
		field("key", value(), func(n *notifier) *job.Value { return &n.key },
			"Signs the JSON that an http or https URL gets"),
	}
})

var routingKeys = sync.OnceValue(func() keys[notifier] {
	events := choice(job.EventFailure, job.EventRecovery, job.EventReport, job.EventAttention, job.EventSuccess)
	return keys[notifier]{
		field("plugin", word(), func(n *notifier) *string { return &n.plugin },
			"Instead of `url`: `NAME.ACTION`, or `NAME` for the action `send`. Every key but `on` and `jobs` is then one of its options"),
		field("on", listOf(events), func(n *notifier) *[]job.EventKind { return &n.on },
			"The events to send"),
		field("jobs", listOf(word()), func(n *notifier) *[]string { return &n.jobs },
			"Send only these jobs' events, and those about no job").otherwise("all"),
	}
})

var notifierKeys = sync.OnceValue(func() keys[notifier] {
	return slices.Concat(serviceKeys(), routingKeys())
})

func (l *loader) readNotifiers(section *node) {
	for _, table := range l.namedTables(section, "notify", MaxItems) {
		if l.full() {
			return
		}
		l.out.Notifiers = append(l.out.Notifiers, l.notifier(table))
	}
}

func (l *loader) notifier(table *node) job.Notifier {
	written, before := defaultNotifier(), l.count
	out := job.Notifier{Name: l.keep(table.Key), Plugin: "notify", Action: "send"}
	var options []*node
	at := table.Get("plugin")
	if at != nil {
		routingKeys().read(l, table, written, func(n *node) bool {
			options = append(options, n)
			return true
		})
		if out.Plugin, out.Action = l.splitAction(written.plugin); out.Plugin == "" && l.count == before {
			l.at(at, `name the plugin, as in plugin = "pager" or "pager.send"`)
		}
		out.Action = cmp.Or(out.Action, "send")
	} else {
		notifierKeys().read(l, table, written, nil)
		if written.url.IsZero() && l.count == before && !table.Partial {
			l.at(table, `say where to send: add url = "…" or plugin = "NAME"`)
		}
		at = table
	}
	if l.count == before {
		action := l.action(at, out.Plugin, out.Action, job.PhaseNotify)
		if at != table {
			out.Options = l.readOptions(table, options, action, routingKeys().names())
		} else if out.Options = map[string]job.Option{"url": valueOption(written.url)}; !written.key.IsZero() {
			out.Options["key"] = valueOption(written.key)
		}
		if action != nil {
			out.Action = action.Name
		}
	}
	if out.On = written.on; len(out.On) == 0 {
		l.at(table.Get("on"), "with no events nothing would be sent; name some, or remove the table")
	}
	if written.jobs != nil && len(written.jobs) == 0 {
		l.at(table.Get("jobs"), "an empty list could mean no job or all; name the jobs, or remove the key for all")
	}
	for i, name := range written.jobs {
		if !l.full() {
			out.Jobs = append(out.Jobs, l.jobName(table.Get("jobs").Each()[i], name))
		}
	}
	return out
}

func valueOption(v job.Value) job.Option {
	if v.Indirect() {
		return job.Option{Lookup: v}
	}
	return literalOption(v.Text, true)
}
